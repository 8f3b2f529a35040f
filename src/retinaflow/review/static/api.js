// The server, and a small cache of what it sent, so that the next scan is there before it is wanted.

const KEPT = 48;
const cache = new Map();

async function request(path, method = "GET", body = undefined) {
  let response;
  try {
    response = await fetch(path, { method, body: body && JSON.stringify(body) });
  } catch {
    throw new Error("The server has stopped. All that the page showed as done is saved. Start `retinaflow review` again, and open its new address.");
  }
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const json = async (...call) => (await request(...call)).json();

function cached(path, load) {
  const promise = cache.get(path) ?? load(path);
  cache.delete(path);
  cache.set(path, promise);
  promise.catch(() => cache.delete(path));
  if (cache.size > KEPT) cache.delete(cache.keys().next().value);
  return promise;
}

export const cases = () => json("cases");
export const labels = () => json("labels", "POST");
export const view = (number) => cached(`cases/${number}`, json);
export const freshView = (number) => json(`cases/${number}`);
export const palette = () => json("palette");
export const add = (number, entry) => json(`cases/${number}/actions`, "POST", entry);
export const undo = (number, count) => json(`cases/${number}/actions/${count}`, "DELETE");

/** A picture's bitmap and its overlays. */
export function picture(number, index) {
  const path = `cases/${number}/pictures/${index}`;
  const decode = async (png) => createImageBitmap(await (await request(png)).blob());
  return Promise.all([cached(`${path}.png`, decode), cached(path, json)]);
}

/** After a correction, all of a case is stale but its pixels. */
export function forget(number) {
  for (const path of [...cache.keys()]) {
    if (path.split("/")[1] === String(number) && !path.endsWith(".png")) cache.delete(path);
  }
}
