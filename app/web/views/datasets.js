// The first page: upload files, or pick a data set.

import { list, post, Problem } from "../api.js";
import { address, div, fold, h, heading, link, note, section } from "../dom.js";
import { choice, files, lines, number, required, select, text } from "../forms/controls.js";
import { field, fields, form } from "../forms/form.js";
import { counted, datasetName, frequency, listed, period } from "../words.js";

const VALUES = [["prices", "Prices", "Such as Yahoo downloads"], ["returns", "Returns", "Such as 0.012 for 1.2%"]];

export const isSample = (dataset) => dataset.id.startsWith("sample-");

function readingOptions() {
  const found = { placeholder: "Found in the file" };
  const optional = (...options) => select([[undefined, found.placeholder], ...options]);
  const table = { ...text("", found), explain: (detail) => detail.replace(/[:;] (\d+) "/g, '\n$1. "') };
  const mixed = ["Files of different frequencies are uploaded apart, then ", link("combined", "#/derive"), "."];
  return fold("How to read it", fields(
    field("/table", "Sheet or table", table, { wide: true, hint: "Its name, or its number from 1." }),
    field("/name", "Name", text("", { placeholder: "After the files" })),
    field("/unit", "Unit of returns", select([[undefined, "Decimals, with a check"], ["decimal", "Decimals"], ["percent", "Percent"]])),
    field("/return_type", "Kind of returns", select([[undefined, "Simple, with a check"], ["simple", "Simple"], ["log", "Logarithmic"]])),
    field("/periods_per_year", "Periods in a year", number("", "", found), { hint: mixed }),
    field("/date_order", "Order of dates", optional(["day_first", "Day first"], ["month_first", "Month first"], ["year_first", "Year first"])),
    field("/time_zone", "Time zone of the market", text("", { placeholder: "Days as written" }), { hint: "Such as Europe/Berlin." }),
    field("/header", "Names of the columns", optional(["false", "None: number them"])),
    field("/decimal_mark", "Decimal mark", optional(["point", "Point: 1,234.5"], ["comma", "Comma: 1.234,5"])),
    field("/date_column", "Column of dates", text("", found)),
    field("/value_column", "Column of values", text("", found)),
    field("/asset_column", "Column of asset names", text("", found)),
    field("/path_column", "Column of paths", text("", { placeholder: "One history" }), { hint: "For simulated scenarios, with a row for each path and period." }),
    field("/asset", "Name of the one asset", text("", { placeholder: "After the file" })),
    field("/columns", "Read only these columns", lines()),
    field("/benchmarks", "Columns that are benchmarks", lines(), { hint: "An index or a liability: compared with, and not held." }),
    field("/signals", "Columns that are signals", lines()),
    field("/encoding", "Text encoding", text("", found), { hint: "Such as cp1251 or gbk." }),
  ));
}

// A browser will not read a file that was edited after it was chosen, as one is to mend an error.
function contentOf(file) {
  return file.arrayBuffer().catch(() => {
    throw new Problem({ errors: [{ pointer: "/files", detail: `${file.name} has changed or moved. Choose it again.` }] });
  });
}

async function upload({ files: chosen, ...options }) {
  const body = new FormData();
  for (const file of chosen) body.append("file", new Blob([await contentOf(file)]), file.name);
  options.name ??= listed(chosen.map((file) => file.name.replace(/(.)\.\w+$/, "$1"))).slice(0, 200);
  const query = Object.entries(options).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const dataset = await post(`datasets?${new URLSearchParams(query)}`, { body });
  location.hash = address("datasets", dataset.id);
}

function cards(datasets) {
  return div("cards stacked", datasets.map((each) => h("a", { className: "card", href: address("datasets", each.id) },
    h("strong", {}, datasetName(each)),
    note(`${counted(each.assets.length, "asset")} · ${frequency(each)} · ${period(each)}`),
  )));
}

export async function datasetsView(signal) {
  const { items } = await list("datasets", { signal });
  const own = items.filter((each) => !isSample(each));
  const hint = "One table of assets, or one file for each ticker. Files are joined by date.";
  return [
    heading("Start with your data", "Find the strategy that best beats your benchmark, and see how well it holds up."),
    div("split",
      section("Upload", form({ label: "Upload", submit: upload },
        fields(
          field("/files", "Files", required(files(), "Choose a file first."), { wide: true, hint }),
          field("/values", "The numbers are", required(choice("values", VALUES), "Say which they are."), { wide: true }),
        ),
        readingOptions(),
      )),
      div("",
        section("Or try a sample", cards(items.filter(isSample).reverse())),
        own.length > 0 && section("Your data sets", cards(own), note(link("Combine or convert data sets", "#/derive"))),
      ),
    ),
  ];
}
