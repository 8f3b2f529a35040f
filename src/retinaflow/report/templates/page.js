const PNG_SCALE = 600 / 96; // journals ask for 600 dots an inch
const MOST_PNG_PIXELS = 16e6; // some browsers draw no larger canvas

// A slider shows one frame at a time.
for (const slider of document.querySelectorAll(".stepped input")) {
  const frames = slider.parentNode.querySelectorAll(".pictures > div");
  slider.oninput = () => frames.forEach((frame, n) => frame.classList.toggle("away", n != slider.value));
  slider.oninput();
}

// A report that was mailed has no index beside it.
const index = document.querySelector("#index");
if (index && !decodeURIComponent(location.pathname).endsWith(index.dataset.from)) index.remove();

// A click enlarges a picture, and the arrows step through those of its figure.
const viewer = document.querySelector("#viewer");
let pictures = [];
let shown = 0;

function show(number) {
  shown = (number + pictures.length) % pictures.length;
  const { src, alt } = pictures[shown];
  Object.assign(viewer.querySelector("img"), { src, alt });
  viewer.querySelector("p").textContent = alt;
  viewer.classList.toggle("alone", pictures.length == 1);
}

for (const picture of document.querySelectorAll("main figure img")) {
  picture.onclick = () => {
    pictures = [...picture.closest("figure").querySelectorAll("img")];
    show(pictures.indexOf(picture));
    viewer.showModal();
  };
  picture.onkeydown = (event) => {
    if (event.key != "Enter") return;
    event.preventDefault(); // or it would go on to press the viewer's first button
    picture.click();
  };
}
viewer.onclick = ({ target }) => (target.dataset.step ? show(shown + +target.dataset.step) : viewer.close());
viewer.onkeydown = ({ key }) => show(shown + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0));

// A figure is saved from the pictures on the page, so that the file holds each but once.
function svgSource(figure) {
  const sources = [...figure.querySelectorAll("img")].map((picture) => picture.src);
  if (!figure.dataset.svg) return sources[0];
  const svg = figure.dataset.svg.replaceAll('xlink:href=""', () => `xlink:href="${sources.shift()}"`);
  return `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`;
}

async function asPng(source) {
  const image = Object.assign(new Image(), { src: source });
  await image.decode();
  const scale = Math.min(PNG_SCALE, Math.sqrt(MOST_PNG_PIXELS / (image.width * image.height)));
  const canvas = new OffscreenCanvas(image.width * scale, image.height * scale);
  const context = canvas.getContext("2d");
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

for (const link of document.querySelectorAll("a[data-as]")) {
  link.onclick = async (event) => {
    event.preventDefault();
    const source = svgSource(link.closest("figure"));
    const file = link.dataset.as == "png" ? await asPng(source) : await (await fetch(source)).blob();
    const { download } = link;
    Object.assign(document.createElement("a"), { download, href: URL.createObjectURL(file) }).click();
  };
}
