// The fields of a backtest.

import { button, div, fold, h } from "../dom.js";
import { datasetName, returnColumns } from "../words.js";
import { assumptionFields } from "./assumptions.js";
import { checkbox, fixed, number, select, text, weights } from "./controls.js";
import { Unreadable, field, fields, scope, when } from "./form.js";
import { gapFields, likelyBenchmark, moneyFields, rebalancing, seedField, selectionFields, tradingCost, yearsIn } from "./shared.js";
import { strategy } from "./strategies.js";

const MODES = [["historical", "History as it ran"], ["rolling", "Also every window"], ["bootstrap", "Also resampled paths"]];
const STRESSES = [["episode", "An episode of the history"], ["bootstrap", "Other assumptions"]];

const usualYears = (dataset) => number(Math.min(10, Math.ceil(yearsIn(dataset) / 4)), "years");

// The fields of resampled paths and of a scenario set, in a mode or a stress test.
function pathFields(dataset, sets, type, needsAssumptions) {
  return [
    when(() => ["rolling", "bootstrap"].includes(type.read()), field("/horizon_years", "Each lasting", usualYears(dataset))),
    when(() => type.read() === "bootstrap", assumptionFields(dataset, "/assumptions", needsAssumptions)),
    when(() => type.read() === "paths", field("/dataset", "Scenario set", select(sets.map((each) => [each.id, datasetName(each)])))),
  ];
}

function stressTest(dataset, sets, isTaken) {
  const type = select([...STRESSES, ...(sets.length ? [["paths", "A scenario set"]] : [])]);
  const edge = (placeholder) => (dataset.start ? text("", { placeholder }) : number("", "row"));
  const [name, start, end] = [text("", { placeholder: "Optional" }), edge("1973"), edge("1974-12")];
  const dates = () => [...new Set([start, end].map(({ input }) => input.value.trim()))].filter(Boolean).join(" to ");
  const title = () => name.read() ?? ((type.read() === "episode" && dates()) || type.input.selectedOptions[0].textContent);
  const unique = () => {
    if (isTaken(title())) throw new Unreadable("Another stress test has this name.");
  };
  const element = scope(() => ["stress", title()], fields(
    field("/type", "Stress", type, { blamedFor: "" }),
    field(null, "Name of the test", { ...name, read: unique }),
    when(() => type.read() === "episode", field("/start", "First period", start), field("/end", "Last period", end)),
    pathFields(dataset, sets, type, true),
  ));
  return { element, title };
}

// A list of cards, which are kept in `cards`. `make` is given a test of whether a name is taken.
function cardList(cards, className, make) {
  const list = div("strategies");
  const add = () => {
    const own = make((name) => cards.slice(0, cards.indexOf(own)).some((each) => each.title() === name));
    const card = div(className, own.element, button("Remove", () => {
      cards.splice(cards.indexOf(own), 1);
      card.remove();
    }, "link"));
    cards.push(own);
    list.append(card);
  };
  return { list, add };
}

export function backtestFields(dataset, policies, scenarioSets) {
  const usable = policies.filter((each) => each.assets?.every((name) => returnColumns(dataset).includes(name)));
  const sets = scenarioSets.filter((each) => each.assets.some((name) => dataset.assets.includes(name)));
  const cards = [];
  const next = () => (cards.length ? (dataset.paths ? "bands" : "risk_parity") : "constant");
  const strategies = cardList(cards, "strategy", (isTaken) => strategy(dataset, usable, next(), isTaken));
  const stress = cardList([], "strategy optional", (isTaken) => stressTest(dataset, sets, isTaken));
  strategies.add();
  const compared = checkbox("Compare with a benchmark", true);
  const invested = checkbox("Start from current holdings, not from cash");
  const hasPolicy = () => cards.some((each) => each.isPolicy());
  const inherited = checkbox("Use the cash flows and costs that the policy was trained with", true);
  const ownTerms = () => !(hasPolicy() && inherited.read());
  const mode = select([...MODES, ...(sets.length ? [["paths", "Also a scenario set"]] : [])]);
  const likely = likelyBenchmark(dataset);
  const benchmark = weights(dataset.assets, likely.length ? likely : [[dataset.assets[0], 100]], dataset.benchmarks);
  const riskFree = [[undefined, "None"], ...returnColumns(dataset).map((name) => [name, name])];
  const onHistory = (...children) => (dataset.paths ? [] : children);
  return [
    h("h3", {}, "Strategies"),
    strategies.list,
    div("actions", button("Add a strategy", strategies.add)),
    onHistory(h("h3", {}, "Stress tests"), stress.list, div("actions", button("Add a stress test", stress.add))),
    fields(
      when(compared.read, field("/benchmark", "Benchmark", benchmark, { wide: true })),
      rebalancing(dataset, "Every period"),
      when(hasPolicy, field(null, "", inherited, { wide: true })),
      when(ownTerms, tradingCost(10)),
      onHistory(gapFields(dataset, "trim_dates")),
      dataset.paths && field("/mode/type", "", fixed("paths")),
    ),
    fold("More settings", fields(
      onHistory(selectionFields(dataset, "By the rules that are fitted.")),
      field(null, "Benchmark", compared),
      onHistory(field("/risk_free", "Risk-free return", select(riskFree), { hint: "For the Sharpe ratio and alpha." })),
      when(ownTerms, moneyFields()),
      field(null, "Holdings", invested, { wide: true }),
      when(invested.read, field("/initial_weights", "Initial weights", weights(dataset.assets), { wide: true })),
      onHistory(field("/mode/type", "Paths", mode, { blamedFor: "/mode" }), scope("/mode", pathFields(dataset, sets, mode, false))),
      dataset.paths && field("/mode/horizon_years", "Each lasting", number("", "years", { placeholder: "All of it" })),
      field("/execution_lag", "Delay before a trade", number(0, "periods")),
      seedField(),
    )),
  ];
}
