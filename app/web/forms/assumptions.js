// Expected returns and volatilities that replace the data's own.

import { div, h } from "../dom.js";
import { percent, returnColumns } from "../words.js";
import { number, select } from "./controls.js";
import { Unreadable, field, when } from "./form.js";

const BASES = [["compound", "Compound, as usually published"], ["arithmetic", "Arithmetic means"]];
const OTHERS = [[undefined, "Follow the stated ones"], ["unchanged", "Keep the data's returns"]];

// A percentage for each asset, beside the data's own `statistic`. Those left empty are left out.
function byAsset(dataset, statistic, what) {
  const names = returnColumns(dataset);
  const own = (name) => (statistic ? percent(dataset.statistics[name][statistic]).replace("%", "") : "0");
  const inputs = names.map((name) => number("", "%", { placeholder: own(name), ariaLabel: `${what} of ${name}` }));
  const element = div("by-name", names.map((name, at) => h("label", {}, h("span", {}, name), inputs[at].element)));
  const read = () => {
    const given = names.map((name, at) => [name, inputs[at].read()]).filter(([, value]) => value !== undefined);
    return given.length ? Object.fromEntries(given) : undefined;
  };
  return { element, read, explain: inputs[0].explain, isEmpty: () => inputs.every(({ input }) => input.value === "") };
}

// The fields of the object at `path`, which is not sent while they are empty, unless it is `needed`.
export function assumptionFields(dataset, path = "/assumptions", needed = false) {
  const returns = byAsset(dataset, "annual_return", "Expected return");
  const volatilities = byAsset(dataset, "volatility", "Volatility");
  const read = () => {
    if (needed && returns.isEmpty() && volatilities.isEmpty()) throw new Unreadable("State a return or a volatility.");
    return returns.read();
  };
  const hint = "In grey, the data's own. An asset that is left empty follows the others by its betas.";
  return [
    field(`${path}/annual_returns`, "Expected returns a year", { ...returns, read }, { wide: true, hint, blamedFor: path }),
    when(() => !returns.isEmpty(), field(`${path}/basis`, "Those returns are", select(BASES)), field(`${path}/others`, "Assets left empty", select(OTHERS))),
    field(`${path}/volatilities`, "Volatilities", volatilities, { wide: true }),
  ];
}

export function standardErrorsField(dataset) {
  const hint = "How far each expected return may be off. Training and the verdict allow for it.";
  return field("/assumptions/standard_errors", "Standard errors", byAsset(dataset, null, "Standard error"), { wide: true, hint });
}
