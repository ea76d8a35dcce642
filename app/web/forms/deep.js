// The fields of a deep_portfolio job.

import { fold } from "../dom.js";
import { leverage, returnColumns } from "../words.js";
import { number, numbers, oneOf, select, someNames, text } from "./controls.js";
import { field, fields, when } from "./form.js";
import { gapFields, likelyIndex, seedField, selectionFields } from "./shared.js";

const TARGETS = [["track", "Track it"], ["outperform", "Beat it"], ["amended", "Turn its worst losses into gains"]];
const MAPS = [["autoencoder", "Autoencoder"], ["sparse_factors", "Sparse factors"], ["markowitz", "Markowitz"]];
const USUAL_SIZES = [5, 10, 25, 45, 65];

// The service's own sizes leave a small data set with a single point, and so no frontier.
function sizesFor(stocks) {
  if (stocks >= 25) return USUAL_SIZES.filter((size) => size < stocks);
  return [...new Set([0.25, 0.5, 0.75].map((share) => Math.ceil(share * stocks)))];
}

export function deepFields(dataset) {
  const index = oneOf(returnColumns(dataset), likelyIndex(dataset));
  const target = select(TARGETS);
  const stocks = someNames(dataset.assets, "all");
  const holdable = { ...stocks, read: () => stocks.read()?.filter((name) => name !== index.read()) };
  const complete = dataset.assets.filter((name) => dataset.statistics[name].periods === dataset.periods).length;
  const dropping = complete > dataset.assets.length / 2;
  const lastFitted = dataset.start ? text("", { placeholder: "70% of the way" }) : number("", "row");
  return [
    fields(
      field("/index", "Index", index, { hint: "The other columns are the stocks." }),
      field("/sizes", "Numbers of stocks to try", numbers(sizesFor((dropping ? complete : dataset.assets.length) - (dataset.benchmarks.length ? 0 : 1)).join(", "))),
      field("/target/type", "Aim", target),
      when(() => target.read() === "outperform", field("/target/rate", "By", number(1, "% a year"))),
      when(
        () => target.read() === "amended",
        field("/target/threshold", "Replace returns below", number(-5, "%")),
        field("/target/value", "With", number(5, "%")),
      ),
      gapFields(dataset, dropping ? "drop_assets" : "trim_dates"),
    ),
    fold("More settings", fields(
      selectionFields(dataset, "The index is never held.", holdable),
      field("/calibration_end", "Fit up to", lastFitted, { hint: "The rest is the test.", blamedFor: "/calibration_periods" }),
      field("/constraints/max_long", "Leverage", select([1, 1.3, 1.5].map((cap) => [cap, leverage(cap)]))),
      field("/constraints/max_weight", "Largest weight", number("", "%", { placeholder: "No limit" }), { blamedFor: "/constraints" }),
      field("/market_map/type", "Market map", select(MAPS)),
      field("/resamples", "Refits behind the intervals", number(40)),
      seedField(),
    )),
  ];
}
