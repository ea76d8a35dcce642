// The fields of an rcnn job, and of a sweep over one.

import { fold } from "../dom.js";
import { leverage } from "../words.js";
import { assumptionFields, standardErrorsField } from "./assumptions.js";
import { checkbox, fixed, number, numbers, select, someNames, someOf, weights } from "./controls.js";
import { field, fields, scope, when } from "./form.js";
import { gapFields, likelyBenchmark, moneyFields, rebalancing, seedField, selectionFields, tradingCost, yearsIn } from "./shared.js";

const AGAINST_BENCHMARK = [
  ["cumulative_shortfall", "Stay at or above the target"],
  ["cumulative_deviation", "Track the target"],
  ["terminal_shortfall", "End at or above the target"],
  ["terminal_deviation", "End close to the target"],
];
const ON_ITS_OWN = [
  ["mean_variance", "Weigh end wealth against variance"],
  ["mean_cvar", "Weigh end wealth against its worst tail"],
  ["power_utility", "Raise the utility of end wealth"],
];
const HOLDOUT = 0.3;

const benchmark = (dataset) => field("/benchmark", "Benchmark", weights(dataset.assets, likelyBenchmark(dataset), dataset.benchmarks), { wide: true });

// No longer than the holdout, whose paths would otherwise repeat its years. A scenario set has its own length.
function horizon(dataset) {
  const years = dataset.paths ? yearsIn(dataset) : Math.min(10, Math.max(1, Math.floor(HOLDOUT * yearsIn(dataset))));
  return field("/horizon_years", "Horizon", number(years, "years"));
}

function objective() {
  const aim = select([...AGAINST_BENCHMARK, ...ON_ITS_OWN]);
  const is = (type) => () => aim.read() === type;
  const goal = number("", "", { placeholder: "None" });
  const atTheEnd = () => aim.read().startsWith("terminal");
  return [
    field("/objective/type", "Aim", aim, { blamedFor: "/objective" }),
    when(atTheEnd, field("/objective/target", "Wealth to reach", goal, { hint: "In place of a target over the benchmark." })),
    when(
      () => AGAINST_BENCHMARK.some(([type]) => type === aim.read()) && !(atTheEnd() && goal.input.value),
      field("/objective/beta", "Target over the benchmark", number(2, "% a year")),
    ),
    when(is("mean_variance"), field("/objective/risk_aversion", "Risk aversion", number(1))),
    when(is("power_utility"), field("/objective/gamma", "Relative risk aversion", number(3))),
    when(
      is("mean_cvar"),
      field("/objective/tail", "Tail", number(5, "% of outcomes")),
      field("/objective/tail_weight", "Weight on the tail", number(50, "%")),
    ),
  ];
}

function heldNow(dataset) {
  const invested = checkbox("The fund is already invested");
  const held = weights(dataset.assets, [[dataset.assets[0], 100]]);
  return [field(null, "", invested, { wide: true }), when(invested.read, field("/initial_weights", "Held now", held, { wide: true }))];
}

const assumptions = (dataset) => fold("Your own expected returns", fields(assumptionFields(dataset), !dataset.paths && standardErrorsField(dataset)));

function more(dataset) {
  const thoroughness = [[undefined, "Full"], [200, "Quick and rough"]];
  return fold("More settings", fields(
    selectionFields(dataset, "Untick an index that only serves as the benchmark."),
    dataset.signals.length > 0 && field("/signals", "Signals that it may see", someNames(dataset.signals), { wide: true }),
    field("/built_in_signals", "Signals from the last year's returns", someOf([["trend", "Trend"], ["volatility", "Volatility"]])),
    rebalancing(dataset, dataset.periods_per_year > 12 ? "Usual: monthly" : "Every period"),
    field("/constraints/max_weight", "Largest weight", number("", "%", { placeholder: "No limit" }), { blamedFor: "/constraints" }),
    field("/constraints/max_turnover", "Most turnover", number("", "% a year", { placeholder: "No limit" }), { hint: "Purchases plus sales, on average." }),
    moneyFields(),
    heldNow(dataset),
    field("/glide_path", "", checkbox("Also find the best glide path"), { wide: true }),
    field("/holdout_fraction", "Held out for the test", number(100 * HOLDOUT, dataset.paths ? "% of paths" : "% of history")),
    dataset.paths ? field("/scenarios/type", "", fixed("paths")) : field("/refits", "Refits behind the verdict", number("", "", { placeholder: "32" })),
    field("/training/steps", "Training", select(thoroughness)),
    !dataset.paths && field("/scenarios/test_paths", "Test paths", number("", "", { placeholder: "100000" })),
    seedField(),
  ));
}

export function rcnnFields(dataset) {
  const caps = [1, 1.1, 1.2, 1.3, 1.5, 2].map((cap) => [cap, leverage(cap)]);
  return [
    fields(
      benchmark(dataset),
      objective(),
      field("/constraints/max_long", "Leverage", select(caps, 1.3), { hint: "130/30 may be 130% long and 30% short." }),
      horizon(dataset),
      tradingCost(0),
      gapFields(dataset, "trim_dates"),
    ),
    assumptions(dataset),
    more(dataset),
  ];
}

export function sweepFields(dataset) {
  const varied = (path, ...rest) => field(["vary", path], ...rest);
  return [
    fields(
      scope("/job", field("/kind", "", fixed("rcnn")), benchmark(dataset)),
      varied("objective.beta", "Targets over the benchmark", numbers("1, 2, 3", "% a year"), { blamedFor: "/vary" }),
      varied("constraints.max_long", "Caps on long positions", numbers("100, 130", "%"), { hint: "100 is long-only, and 130 is 130/30." }),
      scope("/job", field("/objective/type", "Aim", select(AGAINST_BENCHMARK)), horizon(dataset), tradingCost(0), gapFields(dataset, "trim_dates")),
    ),
    scope("/job", assumptions(dataset), more(dataset)),
  ];
}
