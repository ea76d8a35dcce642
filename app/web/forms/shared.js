// The fields that several kinds of job have, with defaults that suit the data set.

import { counted, returnColumns } from "../words.js";
import { number, select, someNames, text } from "./controls.js";
import { field } from "./form.js";

const INDEX_LIKE = /^\^|index|benchmark|market|^(spy|spx|s&?p ?500)$/i;

// Of the asset with the shortest history.
export const yearsIn = (dataset) => Math.min(...returnColumns(dataset).map((name) => dataset.statistics[name].periods)) / dataset.periods_per_year;

export const likelyIndex = (dataset) => dataset.benchmarks[0] ?? dataset.assets.find((name) => INDEX_LIKE.test(name));

// 70/30 where something is much calmer than the index or the first asset. Empty means equal weights.
export function likelyBenchmark(dataset) {
  const volatility = (name) => dataset.statistics[name].volatility ?? Infinity;
  const index = likelyIndex(dataset);
  if (dataset.benchmarks.length) return [[index, 100]];
  const risky = index ?? dataset.assets[0];
  const calm = dataset.assets.reduce((best, name) => (volatility(name) < volatility(best) ? name : best));
  if (volatility(calm) < volatility(risky) / 2) return [[risky, 70], [calm, 30]];
  return index ? [[index, 100]] : [];
}

// Only for a data set with gaps. It stays in plain view, because either choice leaves data out.
export function gapFields(dataset, usual) {
  const gapped = returnColumns(dataset).filter((name) => dataset.statistics[name].periods < dataset.periods);
  if (dataset.paths || (!gapped.length && !dataset.signals.length)) return [];
  const policies = [
    ["trim_dates", "Keep the longest run of complete dates"],
    ["drop_assets", "Leave out the assets with gaps"],
    ["refuse", "Refuse to run"],
  ];
  return [
    field("/data/gaps", "Where returns are missing", select(policies, gapped.length ? usual : "refuse"), {
      hint: `Gaps in ${gapped.length} of ${counted(returnColumns(dataset).length, "asset")}.`,
      blamedFor: "/data",
    }),
  ];
}

export function selectionFields(dataset, hint, assets = someNames(returnColumns(dataset), "all", dataset.benchmarks)) {
  const edge = (label) => (dataset.start ? text("", { placeholder: label }) : number("", "row"));
  return [
    !dataset.paths && field("/data/start", "From", edge(dataset.start), { hint: dataset.start && "A year, a month or a day." }),
    !dataset.paths && field("/data/end", "To", edge(dataset.end)),
    field("/data/assets", "May hold", assets, { wide: true, hint }),
  ];
}

export function rebalancing(dataset, usual) {
  const times = [[52, "Weekly"], [12, "Monthly"], [4, "Quarterly"], [1, "Yearly"]];
  const possible = times.filter(([count]) => count <= dataset.periods_per_year);
  return field("/rebalances_per_year", "Rebalance", select([[undefined, usual], ...possible]));
}

export const tradingCost = (value) =>
  field("/costs/trading_bps", "Trading cost", number(value, "bp"), { hint: "On each purchase and sale." });

export const moneyFields = () => [
  field("/initial_wealth", "Initial wealth", number(100)),
  field("/cash_flows/per_year", "Cash flow", number(0, "a year"), { hint: "Negative for withdrawals." }),
  field("/costs/borrow_bps", "Cost of shorting", number(0, "bp a year")),
  field("/costs/management_bps", "Management fee", number(0, "bp a year")),
];

export const seedField = () => field("/seed", "Seed", number("", "", { placeholder: "Random" }));
