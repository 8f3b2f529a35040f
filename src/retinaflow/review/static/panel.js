// What stands beside the scan: its state, flags, overlays and measurements.

import { $, element, words } from "./dom.js";
import { stateOf } from "./list.js";
import { colourOf } from "./stage.js";

export function showState(each) {
  $("name").textContent = each.name;
  $("state").textContent = `${each.study} · ${stateOf(each) || "not reviewed"}`;
  $("state").className = each.verdict ?? "";
  $("label").hidden = each.label === undefined;
  $("label").textContent = [`Label: ${each.label || "none"}`, each.predicted && `predicted ${each.predicted}`].filter(Boolean).join("; ");
}

/** Notes are folded away, or they would push the measurements out of sight. */
export function showFlags(flags) {
  const items = (wanted) => flags.filter(wanted).map((flag) => element("li", { className: flag.severity }, flag.message));
  const notes = items((flag) => flag.severity === "note");
  $("flags").replaceChildren(...items((flag) => flag.severity !== "note"));
  $("notes").replaceChildren(...notes);
  $("notes").parentElement.hidden = !notes.length;
  $("notes").previousElementSibling.textContent = `${notes.length} ${notes.length > 1 ? "notes" : "note"}`;
}

function printed(value) {
  if (value === null) return "–";
  return typeof value === "number" ? String(Number(value.toPrecision(4))) : value;
}

/** Those that differ from `before` stand out. */
export function showValues(values, before = values) {
  const old = new Map(before);
  const rows = values.map(([name, value]) => {
    const changed = old.has(name) && printed(old.get(name)) !== printed(value);
    const text = changed ? `${printed(old.get(name))} → ${printed(value)}` : printed(value);
    return element("tr", { className: changed ? "changed" : "" }, element("td", {}, words(name)), element("td", {}, text));
  });
  $("values").replaceChildren(...rows);
  $("values-title").hidden = !rows.length;
}

export function showOverlays(stage) {
  const switches = stage.names.map((name) => {
    const box = element("input", { type: "checkbox", checked: !stage.hidden.has(name), name });
    box.style.accentColor = colourOf(name);
    box.onchange = () => {
      stage.hidden[box.checked ? "delete" : "add"](name);
      stage.draw();
    };
    return element("label", {}, box, words(name));
  });
  $("overlays").replaceChildren(...switches);
}
