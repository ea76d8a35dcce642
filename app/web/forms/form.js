// A form whose fields know their place in a request, so that an error's pointer finds its field.

import { Problem } from "../api.js";
import { div, fill, h, notice } from "../dom.js";

const bindings = new WeakMap();
const scopes = new WeakMap();
const conditions = new WeakMap();
let fieldCount = 0;

// What a control throws when it cannot be read.
export class Unreadable extends Error {}

// `control` has an `element`, `read()`, and perhaps `explain(detail)` to put an error in its units.
// `path` is a pointer or a list of keys; a field without one is only read by the page's own code.
// `blamedFor` is another pointer whose errors this field can fix.
export function field(path, label, control, { hint, wide, blamedFor } = {}) {
  const id = `field-${++fieldCount}`;
  const input = control.input ?? control.element;
  const error = h("p", { className: "error", id: `${id}-error`, role: "alert" });
  const title = h(control.input ? "label" : "span", { className: "label", id: `${id}-label`, htmlFor: id }, label);
  Object.assign(input, { id }, control.input ? {} : { role: input.role ?? "group" });
  input.setAttribute("aria-labelledby", title.id);
  input.setAttribute("aria-describedby", `${error.id} ${id}-hint`);
  const help = h("p", { className: "note", id: `${id}-hint` }, hint);
  const element = div(`field${wide ? " wide" : ""}`, title, control.element, error, help);
  bindings.set(element, { path, control, input, error, blamedFor });
  return element;
}

// Its fields lie under `path`, which may be a function.
export function scope(path, ...children) {
  const element = div("contents", children);
  scopes.set(element, path);
  return element;
}

// Its fields are shown, and sent, only while `test()` holds.
export function when(test, ...children) {
  const element = div("contents", children);
  conditions.set(element, test);
  return element;
}

export const fields = (...children) => div("fields", children);

function keys(path) {
  if (typeof path === "function") return path();
  if (typeof path !== "string") return path;
  return path.split("/").slice(1).map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}

function liveFields(form) {
  return [...form.querySelectorAll(".field")].filter((each) => !each.closest("[hidden]")).map((element) => {
    const binding = bindings.get(element);
    const outer = [];
    for (let at = element; at !== form; at = at.parentElement) if (scopes.has(at)) outer.unshift(...keys(scopes.get(at)));
    const place = (path) => (path == null ? null : [...outer, ...keys(path)]);
    return { ...binding, element, place: place(binding.path), blamed: place(binding.blamedFor) };
  });
}

// Without prototypes, because a key may be a user's name for something.
function put(request, [key, ...rest], value) {
  request[key] = rest.length ? put(request[key] ?? Object.create(null), rest, value) : value;
  return request;
}

// The request as the fields have it; undefined if one cannot be read, which then says why.
export function read(form) {
  clearErrors(form);
  let request = Object.create(null);
  const faults = [];
  for (const each of liveFields(form)) {
    try {
      const value = each.control.read();
      if (each.place && value !== undefined) request = each.place.length ? put(request, each.place, value) : value;
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      faults.push([each, error.message]);
    }
  }
  mark(faults);
  return faults.length ? undefined : request;
}

function clearErrors(form) {
  for (const each of form.querySelectorAll(".error, .verdict")) fill(each);
  for (const each of form.querySelectorAll("[aria-invalid]")) each.ariaInvalid = null;
}

function mark(faults) {
  for (const [{ element, input, error }, detail] of faults) {
    error.append(h("span", {}, detail));
    input.ariaInvalid = "true";
    for (let at = element.closest("details"); at; at = at.parentElement.closest("details")) at.open = true;
  }
  const first = faults[0]?.[0].element;
  first?.querySelector("input, select, textarea")?.focus({ preventScroll: true });
  first?.scrollIntoView({ block: "center" });
}

// The field that holds the pointer's place most closely, or else the only one inside that place.
function fieldAt(candidates, place) {
  const holds = (outer, inner) => outer && inner && outer.every((key, at) => key === inner[at]);
  const [closest] = candidates.filter((each) => holds(each.place, place)).sort((a, b) => b.place.length - a.place.length);
  const inside = candidates.filter((each) => place.length && holds(place, each.place));
  const blamed = candidates.find((each) => holds(each.blamed, place) && holds(place, each.blamed));
  return closest ?? blamed ?? (inside.length === 1 ? inside[0] : undefined);
}

function blame(form, problem) {
  const candidates = liveFields(form);
  const found = problem.errors.map(({ pointer, detail }) => {
    const target = fieldAt(candidates, keys(pointer));
    const whole = target?.place?.length === 0 && pointer;
    return [target, whole ? `${pointer}: ${detail}` : (target?.control.explain?.(detail) ?? detail)];
  });
  mark(found.filter(([target]) => target));
  if (!found.length || found.some(([target]) => !target)) fill(form.querySelector(".verdict"), notice("bad", problem.message));
}

// `submit` is handed the request. If it throws a Problem, the form keeps what was typed.
export function form({ label, submit, beside }, ...children) {
  const send = h("button", { className: "primary" }, label);
  const element = h("form", { noValidate: true }, children, div("verdict"), div("actions", send, beside));
  const refresh = () => {
    for (const each of element.querySelectorAll(".contents")) if (conditions.has(each)) each.hidden = !conditions.get(each)();
  };
  for (const kind of ["input", "click"]) element.addEventListener(kind, refresh);
  refresh();
  element.onsubmit = async (event) => {
    event.preventDefault();
    const request = read(element);
    if (request === undefined) return;
    send.disabled = true;
    try {
      await submit(request);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      blame(element, error);
    } finally {
      send.disabled = false;
    }
  };
  return element;
}
