// The fields of a backtest.

import { button, div, fold, h } from "../dom.js";
import { moment, policyTitle, returnColumns } from "../words.js";
import { checkbox, fixed, number, required, select, text, weights } from "./controls.js";
import { Unreadable, field, fields, scope, when } from "./form.js";
import { gapFields, likelyBenchmark, moneyFields, rebalancing, seedField, selectionFields, tradingCost, yearsIn } from "./shared.js";

const HELD = [["constant", "Constant mix"], ["buy_and_hold", "Buy and hold"]];
const FITTED = [
  ["risk_parity", "Risk parity"],
  ["minimum_variance", "Minimum variance"],
  ["markowitz", "Markowitz"],
  ["hrp", "Hierarchical risk parity"],
];
const MODES = [["historical", "History as it ran"], ["rolling", "Also every window"], ["bootstrap", "Also resampled paths"]];

const among = (options, value) => options.some(([each]) => each === value);

// `isTaken` says whether an earlier strategy has a name.
function strategy(dataset, policies, type, isTaken) {
  const rule = select([...HELD, ...FITTED, ...(policies.length ? [["policy", "A trained policy"]] : [])], type);
  const name = text();
  const ruleName = () => rule.input.selectedOptions[0].textContent;
  const title = () => name.read() ?? ruleName();
  (rule.input.oninput = () => (name.input.placeholder = ruleName()))();
  const unique = () => {
    if (isTaken(title())) throw new Unreadable("Another strategy has this name.");
  };
  const own = { ...rule, read: () => (among(FITTED, rule.read()) ? "walk_forward" : rule.read()) };
  const stored = policies.map((each) => [each.id, `${policyTitle(each)} (${moment(each.created_at)})`]);
  const window = Math.min(10, Math.max(1, Math.floor(yearsIn(dataset) / 4)));
  const element = scope(() => ["strategies", title()], fields(
    field("/type", "Rule", own, { blamedFor: "" }),
    field(null, "Name", { ...name, read: unique }),
    when(() => among(HELD, rule.read()), field("/weights", "Weights", weights(dataset.assets), { wide: true })),
    when(() => rule.read() === "policy", field("/policy", "Policy", select(stored), { wide: true })),
    when(
      () => among(FITTED, rule.read()),
      field("/allocator/type", "", { ...fixed(), read: rule.read }),
      field("/window_years", "Fitted on the last", number(window, "years", { placeholder: "All the past" })),
      field("/refits_per_year", "Refitted", required(number(1, "times a year"))),
    ),
  ));
  return { element, title, isPolicy: () => rule.read() === "policy" };
}

function strategies(dataset, policies, cards) {
  const list = div("strategies");
  const add = (type) => {
    const isTaken = (name) => cards.slice(0, cards.indexOf(own)).some((each) => each.title() === name);
    const own = strategy(dataset, policies, type, isTaken);
    const card = div("strategy", own.element, button("Remove", () => {
      cards.splice(cards.indexOf(own), 1);
      card.remove();
    }, "link"));
    cards.push(own);
    list.append(card);
  };
  add("constant");
  return [h("h3", {}, "Strategies"), list, div("actions", button("Add a strategy", () => add("risk_parity")))];
}

export function backtestFields(dataset, policies) {
  const usable = policies.filter((each) => each.assets?.every((name) => returnColumns(dataset).includes(name)));
  const compared = checkbox("Compare with a benchmark", true);
  const cards = [];
  const hasPolicy = () => cards.some((each) => each.isPolicy());
  const inherited = checkbox("Use the cash flows and costs that the policy was trained with", true);
  const ownTerms = () => !(hasPolicy() && inherited.read());
  const mode = select(MODES);
  const likely = likelyBenchmark(dataset);
  const benchmark = weights(dataset.assets, likely.length ? likely : [[dataset.assets[0], 100]], dataset.benchmarks);
  const riskFree = [[undefined, "None"], ...returnColumns(dataset).map((name) => [name, name])];
  return [
    strategies(dataset, usable, cards),
    fields(
      when(compared.read, field("/benchmark", "Benchmark", benchmark, { wide: true })),
      rebalancing(dataset, "Every period"),
      when(hasPolicy, field(null, "", inherited, { wide: true })),
      when(ownTerms, tradingCost(10)),
      gapFields(dataset, "trim_dates"),
    ),
    fold("More settings", fields(
      selectionFields(dataset, "By the rules that are fitted."),
      field(null, "Benchmark", compared),
      field("/risk_free", "Risk-free return", select(riskFree), { hint: "For the Sharpe ratio and alpha." }),
      when(ownTerms, moneyFields()),
      field("/mode/type", "Paths", mode, { blamedFor: "/mode" }),
      when(() => mode.read() !== "historical", field("/mode/horizon_years", "Each lasting", number(Math.min(10, Math.ceil(yearsIn(dataset) / 4)), "years"))),
      field("/execution_lag", "Delay before a trade", number(0, "periods")),
      seedField(),
    )),
  ];
}
