// Builds the page from nodes. A string is always text here, and never markup.

export function h(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, children);
  return element;
}

export function fill(element, ...children) {
  const nodes = children.flat(Infinity).filter((each) => each instanceof Node || (each && typeof each === "string"));
  element.replaceChildren(...nodes);
}

export const div = (className, ...children) => h("div", { className }, children);
export const note = (...children) => h("p", { className: "note" }, children);
export const badge = (tone, text) => h("span", { className: `badge ${tone}` }, text);
export const fold = (title, ...children) => h("details", {}, h("summary", {}, title), children);
export const notice = (tone, ...children) => h("div", { className: `notice ${tone}`, role: "alert" }, children);
export const link = (text, href, className = "") => h("a", { href, className }, text);
export const button = (text, onclick, className = "") => h("button", { type: "button", className, onclick }, text);

export const address = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

export function heading(title, subtitle, ...actions) {
  document.title = `${title} · Outpace`;
  return div("heading", div("", h("h1", {}, title), subtitle && note(subtitle)), div("actions", actions));
}

export const section = (title, ...children) => h("section", {}, h("h2", {}, title), children);

// `head` has a title for each column. A title that starts with a space is dropped on a phone.
export function table(head, rows, className = "") {
  const line = (tag, cells) =>
    h("tr", {}, cells.map((cell, at) => h(tag, { className: head[at].startsWith(" ") ? "extra" : "" }, cell)));
  const body = h("tbody", {}, rows.map((cells) => line("td", cells)));
  return div("scroll", h("table", { className }, h("thead", {}, line("th", head)), body));
}

export function facts(pairs) {
  const shown = pairs.filter(([, value]) => value);
  return h("dl", { className: "facts" }, shown.map(([name, value]) => div("", h("dt", {}, name), h("dd", {}, value))));
}

export function drawing(className, viewBox, shape, attributes) {
  const [svg, inner] = ["svg", shape].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  const outer = { class: className, viewBox, preserveAspectRatio: "none", "aria-hidden": true };
  for (const [node, given] of [[svg, outer], [inner, attributes]]) {
    for (const [name, value] of Object.entries(given)) node.setAttribute(name, value);
  }
  svg.append(inner);
  return svg;
}

// A button whose work may take a while or fail. A failure is shown at the top of the page.
export function action(text, work, className = "") {
  const element = button(text, async () => {
    element.disabled = true;
    document.querySelector(".failure")?.remove();
    try {
      await work();
    } catch (error) {
      const failure = notice("bad failure", error.message);
      document.querySelector("main").prepend(failure);
      failure.scrollIntoView({ block: "nearest" });
    }
    element.disabled = false;
  }, className);
  return element;
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
