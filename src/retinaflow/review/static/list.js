// The list of samples, with its search and filters.

import { $, element, words } from "./dom.js";

const FILTERS = {
  all: () => true,
  open: (each) => !each.verdict,
  doubtful: (each) => each.doubt > 0,
  accept: (each) => each.verdict === "accept",
  reject: (each) => each.verdict === "reject",
  corrected: (each) => each.corrected,
};

export function stateOf(each) {
  const verdict = { accept: "accepted", reject: `rejected: ${each.reason}` }[each.verdict];
  return [verdict, each.corrected && "corrected"].filter(Boolean).join(", ");
}

export class List {
  /** `open` is called with the number of the case that is clicked. */
  constructor(cases, open) {
    this.cases = cases;
    this.items = cases.map((_, number) => element("li", { onclick: () => open(number) }));
    const studies = [...new Set(cases.map((each) => each.study))].sort();
    this.severalStudies = studies.length > 1;
    const options = studies.map((value) => element("option", { value }, value));
    $("study").append(element("option", { value: "" }, "All studies"), ...options);
    $("study").hidden = !this.severalStudies;
    $("search").oninput = () => this.filter();
    $("search").onkeydown = (event) => {
      if (event.key === "Enter" && this.shown.length) open(this.shown[0]);
      if (event.key === "Enter") $("search").blur();
    };
    $("study").onchange = $("status").onchange = (event) => {
      this.filter();
      event.target.blur();
      if (this.shown.length) open(this.shown[0]);
    };
    cases.forEach((_, number) => this.render(number));
    this.filter();
  }

  render(number) {
    const each = this.cases[number];
    const flags = each.checks.map(words);
    const about = [this.severalStudies && each.study, each.label, stateOf(each), ...flags].filter(Boolean);
    this.items[number].className = each.verdict ?? (each.doubt ? "doubtful" : "");
    this.items[number].replaceChildren(element("span", {}, each.name), element("small", {}, about.join(" · ")));
  }

  /** A case stays listed until the filter is next changed, so that one can step back to it. */
  update(number, facts) {
    const { name, ...rest } = facts; // the page may know the id where the server gives an alias
    Object.assign(this.cases[number], rest);
    this.render(number);
    this.#tally();
  }

  filter() {
    const [search, study] = [$("search").value.trim().toLowerCase(), $("study").value];
    const passes = (each, number) =>
      FILTERS[$("status").value](each) && (!study || each.study === study) &&
      this.items[number].textContent.toLowerCase().includes(search);
    this.shown = [...this.cases.keys()].filter((number) => passes(this.cases[number], number));
    const items = document.createDocumentFragment();
    for (const number of this.shown) items.append(this.items[number]);
    $("cases").replaceChildren(items);
    this.#tally();
  }

  #tally() {
    const done = this.shown.filter((number) => this.cases[number].verdict).length;
    Object.assign($("progress"), { max: this.shown.length || 1, value: done });
    $("tally").textContent = `${done} of ${this.shown.length} reviewed`;
  }

  select(number) {
    this.selected?.removeAttribute("aria-current");
    this.selected = this.items[number];
    this.selected.setAttribute("aria-current", "true");
    this.selected.scrollIntoView({ block: "nearest" });
  }

  /** The listed case that many places on, if there is one. */
  after(number, places) {
    return this.shown[this.shown.indexOf(number) + places];
  }
}
