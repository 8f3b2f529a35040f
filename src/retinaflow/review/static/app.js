// The review page: which sample is shown, and what each key does.

import * as api from "./api.js";
import { $, element } from "./dom.js";
import { List } from "./list.js";
import { showMap } from "./map.js";
import { showFlags, showOverlays, showState, showValues } from "./panel.js";
import { Stage } from "./stage.js";
import { Tools } from "./tools.js";

const REASONS = ["Poor signal", "Motion or blink", "Wrong scan", "Cannot be corrected"];
const FETCHED_AHEAD = 3;

const { cases, blind } = await api.cases();
const list = new List(cases, open);
const stage = new Stage();
const tools = new Tools(stage, (entry) => correct(current, entry));
const history = []; // the case of each action that this page took
let current, view, index;
let showing = 0; // counts requests to show something, so that a slow answer cannot overtake a later one
let saving = Promise.resolve();

function tell(error) {
  $("message").hidden = !error;
  $("message").textContent = error?.message ?? "";
}

/** Changes go to the server in the order in which they were made. */
function inTurn(change) {
  return (saving = saving.then(change).catch(tell));
}

async function open(number) {
  tools.finish();
  current = number;
  list.select(number);
  showState(cases[number]);
  tell(null);
  document.body.classList.add("loading");
  await show();
  // What was fetched ahead may be stale, if another page has changed this sample since.
  if (current === number && view) {
    api.freshView(number).then((fresh) => {
      list.update(number, fresh.case);
      if (current === number && fresh.case.actions !== view.case.actions) refresh(number);
    }, tell);
  }
  for (let places = 1; places <= FETCHED_AHEAD && current === number; places++) {
    const next = list.after(number, places);
    if (next !== undefined) await api.view(next).then((ahead) => api.picture(next, ahead.first)).catch(() => {});
  }
}

/** Show a picture of the current sample: by default its first, in a fresh view. */
async function show(wanted) {
  const [number, turn, sameCase] = [current, ++showing, wanted !== undefined];
  try {
    const found = await api.view(number);
    const chosen = Math.min(Math.max(wanted ?? found.first, 0), found.pictures.length - 1);
    if (turn === showing) index = chosen;
    const [bitmap, overlays] = await api.picture(number, chosen);
    if (turn !== showing) return;
    if (found !== view || !sameCase) showValues(found.values, sameCase ? view?.values : undefined);
    view = found;
    stage.show(view.pictures[index], bitmap, overlays, sameCase);
    showFlags(view.flags);
    showOverlays(stage);
    $("picture-title").textContent = view.pictures[index].title;
    Object.assign($("picture-number"), { max: view.pictures.length - 1, value: index, hidden: view.pictures.length < 2 });
    for (const near of sameCase ? [index - 1, index + 1] : []) {
      if (view.pictures[near]) api.picture(number, near).catch(() => {});
    }
  } catch (error) {
    if (turn !== showing) return;
    view = null;
    stage.clear();
    showValues([]);
    showFlags([]);
    tell(error);
  }
  showMap(view?.map, index, turnTo);
  showState(cases[number]);
  tools.use();
  document.body.classList.remove("loading");
}

function turnTo(wanted) {
  tools.finish();
  if (view) show(wanted);
}

async function refresh(number) {
  api.forget(number);
  if (number === current) await show(index);
}

function correct(number, entry) {
  document.body.classList.add("measuring");
  inTurn(async () => {
    try {
      list.update(number, await api.add(number, entry));
      history.push(number);
      tell(null);
      await refresh(number);
    } finally {
      document.body.classList.remove("measuring");
      tools.submitted = null;
      stage.draw();
    }
  });
}

function decide(kind, reason = "") {
  // A key that comes before the scan has appeared cannot be a judgement of it.
  if (document.body.classList.contains("loading")) return;
  tools.finish();
  const number = current;
  document.body.classList.add("loading");
  inTurn(async () => {
    try {
      list.update(number, await api.add(number, { kind, reason }));
    } finally {
      document.body.classList.remove("loading");
    }
    history.push(number);
    if (current === number) open(list.after(number, 1) ?? number);
  });
}

/** The last thing that this page did, wherever that was; or else the last of this sample. */
function undo() {
  inTurn(async () => {
    const number = history.pop() ?? current;
    try {
      list.update(number, await api.undo(number, cases[number].actions));
    } catch (error) {
      list.update(number, (await api.freshView(number)).case);
      throw error;
    } finally {
      await refresh(number);
    }
    if (number !== current) open(number);
  });
}

function step(places) {
  const next = list.after(current, places);
  if (next !== undefined) open(next);
}

async function reveal() {
  const warning = "Once labels and predictions are shown, the report will count later decisions as not blind.";
  if (blind && !confirm(warning)) return;
  (await api.labels()).forEach((facts, number) => {
    Object.assign(cases[number], facts);
    list.render(number);
    api.forget(number); // a model's outline is a prediction too
  });
  $("reveal").hidden = true;
  $("blind").textContent = "Labels are shown";
  await show(index);
}

const KEYS = {
  a: () => decide("accept"),
  r: () => $("reason").focus(),
  z: undo,
  f: () => stage.fit(),
  h: () => Object.assign(stage, { bare: !stage.bare }).draw(),
  "/": () => $("search").focus(),
  arrowleft: () => step(-1),
  arrowright: () => step(1),
  arrowup: () => turnTo(index - 1),
  arrowdown: () => turnTo(index + 1),
};
REASONS.forEach((reason, place) => {
  KEYS[place + 1] = () => decide("reject", reason);
  $("reasons").append(element("button", { onclick: KEYS[place + 1] }, `${reason} `, element("kbd", {}, place + 1)));
});

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.target.matches("#search, #reason")) {
    if (key === "escape") event.target.blur();
    return;
  }
  if (event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
  if (event.repeat && !key.startsWith("arrow")) return; // a key held down must not judge a run of scans
  if (key === "enter" && !tools.busy) return; // it presses the button that has the focus
  if (!tools.key(key)) {
    if (!(key in KEYS)) return;
    KEYS[key]();
  }
  event.preventDefault();
});
$("reason").onkeydown = (event) => {
  if (event.key !== "Enter" || !$("reason").value.trim()) return;
  decide("reject", $("reason").value.trim());
  $("reason").value = "";
  $("reason").blur();
  event.stopPropagation();
};
$("accept").onclick = KEYS.a;
$("undo").onclick = undo;
$("fit").onclick = KEYS.f;
$("reveal").onclick = () => reveal().catch(tell);
$("picture-number").oninput = (event) => turnTo(Number(event.target.value));
$("brightness").oninput = $("contrast").oninput = () => {
  $("picture").style.filter = `brightness(${$("brightness").value}) contrast(${$("contrast").value})`;
};
$("blind").textContent = blind ? "Blind" : "Labels were shown before";
if (cases.length) open(Math.max(cases.findIndex((each) => !each.verdict), 0));
