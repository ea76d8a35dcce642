// Joins, appends, compounds, deflates or funds data sets.

import { list, post } from "../api.js";
import { address, div, heading } from "../dom.js";
import { lines, required, select, someOf, text } from "../forms/controls.js";
import { field, fields, form } from "../forms/form.js";
import { datasetName, frequency } from "../words.js";

const FREQUENCIES = [[undefined, "As it is"], [52, "Weekly"], [12, "Monthly"], [4, "Quarterly"], [1, "Yearly"]];
const COMBINATIONS = [["join", "Join: columns side by side"], ["append", "Append: later rows after earlier ones"]];

export async function deriveView(signal) {
  const { items } = await list("datasets", { signal });
  const sources = someOf(items.filter((each) => !each.paths).map((each) => [each.id, `${datasetName(each)} · ${frequency(each)}`]));
  const submit = async ({ excess, ...request }) => {
    const dataset = await post("datasets/derived", { json: { ...request, ...(excess.length && { excess }) } });
    location.hash = address("datasets", dataset.id);
  };
  const column = () => text("", { placeholder: "A column's name" });
  return div("narrow",
    heading("Combine or convert data sets", "They make a new one, and stay as they are."),
    form({ label: "Make the data set", submit }, fields(
      field("/datasets", "Data sets", required(sources, "Pick at least one."), { wide: true }),
      field("/combine", "Combine", select(COMBINATIONS), { wide: true, hint: "When appending, rows in both must agree." }),
      field("/periods_per_year", "Frequency", select(FREQUENCIES), { hint: "Returns are compounded to it." }),
      field("/name", "Name", text()),
      field("/deflate_by", "Deflate by", column(), { hint: "A price index, such as the CPI." }),
      field("/risk_free", "Add a risk-free return", column(), { hint: "This funds excess returns." }),
      field("/excess", "Add it to", lines(), { hint: "By default, the others in its data set." }),
    )),
  );
}
