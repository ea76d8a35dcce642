// What was understood of a data set, and what can be done with it.

import { get, path, send } from "../api.js";
import { action, address, button, div, drawing, facts, fill, h, heading, link, note, notice, save, section, table } from "../dom.js";
import { KINDS } from "../forms/kinds.js";
import { amount, datasetName, day, frequency, listed, percent, returnColumns } from "../words.js";
import { isSample } from "./datasets.js";

const FIRST_ROWS = 25;
const MOST_RETURNS_DRAWN = 300_000;
const POINTS = 120;

// The logarithm of the asset's growth. A wrong unit or a split stands out here.
function sparkline(returns) {
  let level = 0;
  const levels = returns.map((each, at) => each !== null && [at, (level += Math.log1p(Math.max(each, -0.999)))]).filter(Boolean);
  const points = levels.filter((_, at) => at % Math.ceil(levels.length / POINTS) === 0);
  const heights = points.map(([, height]) => height);
  const [low, high] = [Math.min(...heights), Math.max(...heights)];
  const placed = points.map(([at, height]) => `${at},${1 - (height - low) / (high - low || 1)}`);
  return drawing("sparkline", `0 -0.1 ${returns.length} 1.2`, "polyline", { points: placed.join(" ") });
}

function assets(dataset, returns) {
  const head = ["Asset", returns ? "Growth" : "", "Annual return", "Volatility", " From", " To", " Periods"];
  const row = (name) => {
    const { annual_return, volatility, start, end, periods } = dataset.statistics[name];
    return [name, returns && sparkline(returns[name]), percent(annual_return), percent(volatility), day(start), day(end), amount(periods)];
  };
  const names = returnColumns(dataset);
  const element = div("");
  const show = (count) => fill(element,
    table(head, names.slice(0, count).map(row)),
    count < names.length && button(`Show all ${amount(names.length)}`, () => show(Infinity), "link"),
  );
  show(FIRST_ROWS);
  return element;
}

export async function datasetView(signal, id) {
  const dataset = await get(path("datasets", id), { signal });
  const isSmall = !dataset.paths && dataset.periods * dataset.assets.length <= MOST_RETURNS_DRAWN;
  const { returns } = isSmall ? await get(path("datasets", id, "returns"), { signal }) : {};
  const download = async () => {
    const reply = await send(path("datasets", id, "returns"), { headers: { Accept: "text/csv" } });
    save(await reply.blob(), `returns-${id}.csv`);
  };
  const remove = async () => {
    if (!confirm("Delete this data set?")) return;
    await send(path("datasets", id), { method: "DELETE" });
    location.hash = "#/";
  };
  const jobs = Object.entries(KINDS).filter(([, each]) => !(dataset.paths && each.needsHistory)).map(([kind, { title, pitch }]) =>
    h("a", { className: "card", href: address("datasets", id, kind) }, h("strong", {}, title), note(pitch)));
  return [
    heading(datasetName(dataset), "", action("Download returns", download), !isSample(dataset) && [link("Rename", address("datasets", id, "rename"), "button"), action("Delete", remove)]),
    facts([
      ["Assets", amount(dataset.assets.length)],
      ["Frequency", frequency(dataset)],
      ["Paths", dataset.paths && amount(dataset.paths)],
      [dataset.paths ? "Periods a path" : "Periods", amount(dataset.periods)],
      ["First return", dataset.start && day(dataset.start)],
      ["Last return", dataset.end && day(dataset.end)],
      ["Benchmarks", listed(dataset.benchmarks)],
      ["Signals", listed(dataset.signals)],
    ]),
    dataset.notes.length > 0 && notice("mixed", h("ul", {}, dataset.notes.map((each) => h("li", {}, each)))),
    section("Start a job", div("cards", jobs)),
    section("What was understood",
      note("An absurd figure here means a wrong choice of prices or returns, unit or frequency."),
      assets(dataset, returns),
    ),
  ];
}
