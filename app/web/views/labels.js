// Changes the name of a data set, or the name and tags of a job.

import { get, path, send } from "../api.js";
import { address, div, heading } from "../dom.js";
import { commaSeparated, text } from "../forms/controls.js";
import { field, fields, form } from "../forms/form.js";
import { datasetName, jobTitle } from "../words.js";

export const tagsField = (tags = []) => field("/tags", "Tags", commaSeparated(tags), { hint: "With commas between them." });

export async function labelsView(signal, resource, id) {
  const stored = await get(path(resource, id), { signal });
  const isJob = resource === "jobs";
  const submit = async (labels) => {
    await send(path(resource, id), { method: "PATCH", json: { name: null, ...(isJob && { tags: [] }), ...labels } });
    location.hash = address(resource, id);
  };
  return div("narrow",
    heading("Rename", isJob ? jobTitle(stored) : datasetName(stored)),
    form({ label: "Save", submit }, fields(field("/name", "Name", text(stored.name ?? "")), isJob && tagsField(stored.tags))),
  );
}
