// The controls of a form. An empty one reads as undefined, which leaves the service's default.

import { button, div, fill, h, note } from "../dom.js";
import { amount, counted, rate } from "../words.js";
import { Unreadable } from "./form.js";

const FILTER_FROM = 12;
const plain = (input, read) => ({ element: input, input, read });
const withUnit = (input, unit) => (unit ? div("with-unit", input, h("span", {}, unit)) : input);
const fromPercent = (value) => Number((value / 100).toPrecision(15));
const inPercent = (detail) => detail.replace(/(than|equal to) (-?[\d.]+)/, (_, words, limit) => `${words} ${rate(Number(limit))}`);

export const fixed = (value) => ({ element: div(""), read: () => value });

export function required(control, detail = "This is needed.") {
  const read = () => {
    const value = control.read();
    if (value === undefined) throw new Unreadable(detail);
    return value;
  };
  return { ...control, read };
}

export function text(value = "", properties = {}) {
  const input = h("input", { type: "text", value, autocomplete: "off", spellcheck: false, ...properties });
  return plain(input, () => input.value.trim() || undefined);
}

// With a unit that starts with %, it reads as a decimal.
export function number(value = "", unit = "", properties = {}) {
  const input = h("input", { type: "number", step: "any", value, ...properties });
  const isRate = unit.startsWith("%");
  const read = () => {
    if (input.validity.badInput) throw new Unreadable("This is not a number.");
    if (input.value === "") return undefined;
    return isRate ? fromPercent(input.valueAsNumber) : input.valueAsNumber;
  };
  return { element: withUnit(input, unit), input, read, explain: isRate ? inPercent : undefined };
}

export function numbers(value = "", unit = "", placeholder = "") {
  const { input } = text(value, { placeholder });
  const isRate = unit.startsWith("%");
  const read = () => {
    const values = input.value.split(/[\s,;%]+/).filter(Boolean).map(Number);
    if (!values.every(Number.isFinite)) throw new Unreadable("Give numbers, with commas between them.");
    return values.length ? values.map(isRate ? fromPercent : Number) : undefined;
  };
  return { element: withUnit(input, unit), input, read, explain: isRate ? inPercent : undefined };
}

// Left untouched, it reads as `names`, since one that came through the API may hold a comma.
export function commaSeparated(names = []) {
  const { input } = text(names.join(", "));
  const read = () => {
    const typed = input.value === names.join(", ") ? names : input.value.split(",").map((each) => each.trim()).filter(Boolean);
    return typed.length ? [...new Set(typed)] : undefined;
  };
  return plain(input, read);
}

export function lines() {
  const input = h("textarea", { rows: 2, placeholder: "One name a line", spellcheck: false });
  return plain(input, () => input.value.split("\n").map((each) => each.trim()).filter(Boolean));
}

export function json() {
  const input = h("textarea", { rows: 22, className: "code", spellcheck: false });
  const read = () => {
    try {
      return JSON.parse(input.value);
    } catch (error) {
      throw new Unreadable(`This is not valid JSON: ${error.message}`);
    }
  };
  return { ...plain(input, read), write: (request) => (input.value = JSON.stringify(request, null, 2)) };
}

// `options` holds pairs of a value and its label.
export function select(options, chosen) {
  const input = h("select", {}, options.map(([value, label]) => h("option", { selected: value === chosen }, label)));
  return plain(input, () => options[input.selectedIndex]?.[0]);
}

export const oneOf = (names, chosen) => select(names.map((name) => [name, name]), chosen);

export function checkbox(label, checked = false) {
  const box = h("input", { type: "checkbox", checked });
  return { element: div("", h("label", { className: "check" }, box, label)), read: () => box.checked };
}

// `options` holds a value, a label and a hint for each.
export function choice(name, options) {
  const radios = options.map(([value]) => h("input", { type: "radio", name, value }));
  const cards = options.map(([, label, hint], at) => h("label", {}, radios[at], h("span", {}, label, h("small", {}, hint))));
  const element = h("div", { className: "choice", role: "radiogroup" }, cards);
  return { element, read: () => radios.find((each) => each.checked)?.value };
}

// Some of `options`, as pairs of a value and its label. `usual` is none, or all but `except`: that reads as undefined.
export function someOf(options, usual = "none", except = []) {
  const usually = options.map(([value]) => usual === "all" && !except.includes(value));
  const boxes = usually.map((checked) => h("input", { type: "checkbox", checked }));
  const labels = options.map(([, label], at) => h("label", { className: "check" }, boxes[at], label));
  const tick = (checked) => () => boxes.forEach((box, at) => labels[at].hidden || (box.checked = checked));
  const filter = h("input", { type: "search", placeholder: "Find", ariaLabel: "Find" });
  filter.onkeydown = (event) => event.key !== "Enter"; // It would start the job.
  filter.oninput = () => labels.forEach((each) => (each.hidden = !each.textContent.toLowerCase().includes(filter.value.toLowerCase())));
  const tools = options.length >= FILTER_FROM && div("actions", filter, button("All", tick(true), "link"), button("None", tick(false), "link"));
  const read = () => {
    const picked = options.filter((_, at) => boxes[at].checked).map(([value]) => value);
    if (usual === "all" && !picked.length) throw new Unreadable("Pick at least one.");
    return boxes.every((box, at) => box.checked === usually[at]) ? undefined : picked;
  };
  return { element: div("some-of", tools, div("boxes", labels)), read };
}

export const someNames = (names, usual, except) => someOf(names.map((name) => [name, name]), usual, except);

// A number for each name. Those left empty are left out.
export function byName(names) {
  const inputs = names.map(() => number());
  const element = div("by-name", names.map((name, at) => h("label", {}, h("span", {}, name), inputs[at].element)));
  return { element, read: () => Object.fromEntries(names.map((name, at) => [name, inputs[at].read()])) };
}

// Weights that sum to 1. `initial` holds pairs of a name and a percentage; none means equal weights.
export function weights(assets, initial = [], benchmarks = []) {
  const names = [...assets, ...benchmarks];
  const equal = checkbox(`Equal weights in all ${counted(assets.length, "asset")}`, !initial.length);
  const rows = new Map();
  const list = div("");
  const total = note();
  const sum = () => [...rows.values()].reduce((so, { weight }) => so + (weight.input.valueAsNumber || 0), 0);
  const add = (name, percentage) => {
    const asset = oneOf(names, name);
    const weight = number(percentage, "%", { ariaLabel: "Weight" });
    const remove = Object.assign(button("×", () => rows.delete(row) && row.remove(), "link"), { ariaLabel: "Remove" });
    const row = div("weight", Object.assign(asset.element, { ariaLabel: "Asset" }), weight.element, remove);
    rows.set(row, { asset, weight });
    list.append(row);
  };
  const addNext = () => {
    const used = [...rows.values()].map(({ asset }) => asset.read());
    add(names.find((name) => !used.includes(name)), Math.max(Number((100 - sum()).toFixed(6)), 0));
  };
  const own = div("", list, div("actions", button("Add an asset", addNext, "link"), total));
  const hint = note("Untick this to set your own.");
  const element = div("weights", equal.element, hint, own);
  const refresh = () => {
    own.hidden = equal.read();
    hint.hidden = !own.hidden;
    fill(total, `Total ${amount(sum())}%`);
  };
  const read = () => {
    if (equal.read()) return Object.fromEntries(assets.map((name) => [name, 1 / assets.length]));
    const held = [...rows.values()].map(({ asset, weight }) => [asset.read(), weight.read() ?? 0]);
    if (new Set(held.map(([name]) => name)).size < held.length) throw new Unreadable("An asset is listed twice.");
    if (Math.abs(sum() - 100) > 1e-4) throw new Unreadable(`The weights must total 100%, and total ${Number(sum().toFixed(4))}%.`);
    return Object.fromEntries(held);
  };
  for (const each of initial.length ? initial : [[names[0], 100]]) add(...each);
  for (const kind of ["input", "click"]) element.addEventListener(kind, refresh);
  refresh();
  return { element, read };
}

// Files gather over several picks or drops, so that they can come one download at a time.
export function files() {
  let chosen = [];
  const input = h("input", { type: "file", multiple: true });
  const list = h("ul", { className: "chips" });
  const show = () => fill(list, chosen.map((file) => {
    const remove = button("×", () => {
      chosen = chosen.filter((each) => each !== file);
      show();
    }, "link");
    return h("li", {}, file.name, Object.assign(remove, { ariaLabel: `Remove ${file.name}` }));
  }));
  input.onchange = () => {
    const added = [...input.files];
    chosen = [...chosen.filter((file) => added.every(({ name }) => name !== file.name)), ...added];
    input.value = "";
    show();
  };
  // The input lies over the whole zone, and so takes both clicks and drops.
  const zone = div("drop", input, h("strong", {}, "Drop files here, or browse"), note("CSV, Excel, Parquet, JSON or zip"));
  return { element: div("", zone, list), input, read: () => (chosen.length ? chosen : undefined) };
}
