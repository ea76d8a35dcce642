// The fields of one of a backtest's strategies.

import { moment, policyTitle } from "../words.js";
import { checkbox, fixed, number, required, select, text, weights } from "./controls.js";
import { Unreadable, field, fields, scope, when } from "./form.js";
import { rebalancing, yearsIn } from "./shared.js";

const RULES = [
  ["constant", "Constant mix"],
  ["buy_and_hold", "Buy and hold"],
  ["bands", "Tolerance bands"],
  ["glide_path", "Glide path"],
  ["cppi", "CPPI"],
  ["volatility_target", "Volatility target"],
];
const FITTED = [
  ["risk_parity", "Risk parity"],
  ["minimum_variance", "Minimum variance"],
  ["markowitz", "Markowitz"],
  ["hrp", "Hierarchical risk parity"],
];
const FLOORS = [["safe", "Grows with the safe mix"], ["fixed", "Stays fixed"], ["peak", "Follows the peak"]];

// The most and the least volatile asset.
function extremes({ assets, statistics }) {
  const sorted = assets.toSorted((a, b) => statistics[b].volatility - statistics[a].volatility);
  return [sorted[0], sorted.at(-1)];
}

// Two points. More can be given in the request's JSON.
function glidePath(dataset) {
  const [risky, safe] = extremes(dataset);
  const mix = (share) => weights(dataset.assets, risky === safe ? [] : [[risky, share], [safe, 100 - share]]);
  const [first, last, years] = [mix(80), mix(30), required(number(Math.min(20, Math.ceil(yearsIn(dataset))), "years"))];
  const read = () => {
    try {
      return [{ time: 0, weights: first.read() }, { time: years.read(), weights: last.read() }];
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error; // Its own field says what is wrong.
    }
  };
  return [
    field(null, "Glides over", years),
    field(null, "First weights", first, { wide: true }),
    field(null, "Last weights", last, { wide: true }),
    field("/points", "", { ...fixed(), read }),
  ];
}

function twoMixes(dataset, is) {
  const [risky, safe] = extremes(dataset);
  return [
    when(
      () => is("cppi"),
      field("/multiplier", "Multiplier", required(number(3))),
      field("/floor", "Floor", required(number(80, "% of wealth"))),
      field("/floor_type", "The floor", select(FLOORS)),
    ),
    when(() => is("volatility_target"), field("/volatility", "Target", required(number(10, "% a year")))),
    field("/max_exposure", "Most in the risky mix", required(number(100, "%"))),
    field("/risky", "Risky mix", weights(dataset.assets, [[risky, 100]]), { wide: true }),
    field("/safe", "Safe mix", weights(dataset.assets, [[safe, 100]]), { wide: true }),
  ];
}

// `isTaken` says whether an earlier strategy has a name.
export function strategy(dataset, policies, type, isTaken) {
  const fitted = dataset.paths ? [] : FITTED;
  const rule = select([...RULES, ...fitted, ...(policies.length ? [["policy", "A trained policy"]] : [])], type);
  const is = (...types) => types.includes(rule.read());
  const isFitted = () => is(...FITTED.map(([each]) => each));
  const once = checkbox("Fit it once, before the test, so that it can be run on any paths");
  const walks = () => isFitted() && !once.read();
  const name = text();
  const ruleName = () => rule.input.selectedOptions[0].textContent;
  const title = () => name.read() ?? ruleName();
  (rule.input.oninput = () => (name.input.placeholder = ruleName()))();
  const unique = () => {
    if (isTaken(title())) throw new Unreadable("Another strategy has this name.");
  };
  const stored = policies.map((each) => [each.id, `${policyTitle(each)} (${moment(each.created_at)})`]);
  const window = Math.min(10, Math.max(1, Math.floor(yearsIn(dataset) / 4)));
  const element = scope(() => ["strategies", title()], fields(
    field("/type", "Rule", { ...rule, read: () => (walks() ? "walk_forward" : rule.read()) }, { blamedFor: "" }),
    field(null, "Name", { ...name, read: unique }),
    when(() => !is("buy_and_hold", "policy"), rebalancing(dataset, "As the job does")),
    when(() => is("bands"), field("/band", "Band", required(number(5, "% either way")))),
    when(() => is("constant", "buy_and_hold", "bands"), field("/weights", "Weights", weights(dataset.assets), { wide: true })),
    when(() => is("glide_path"), glidePath(dataset)),
    when(() => is("cppi", "volatility_target"), twoMixes(dataset, is)),
    when(() => is("policy"), field("/policy", "Policy", select(stored), { wide: true })),
    when(isFitted, field(null, "", once, { wide: true })),
    when(
      walks,
      field("/allocator/type", "", { ...fixed(), read: rule.read }),
      field("/window_years", "Fitted on the last", number(window, "years", { placeholder: "All the past" })),
      field("/refits_per_year", "Refitted", required(number(1, "times a year"))),
    ),
  ));
  return { element, title, isPolicy: () => is("policy") };
}
