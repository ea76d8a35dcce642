// Starts a job from a form, or from its request as JSON.

import { get, list, path, post } from "../api.js";
import { address, button, div, h, heading, link } from "../dom.js";
import { fixed, json, text } from "../forms/controls.js";
import { field, fields, form, read, when } from "../forms/form.js";
import { KINDS } from "../forms/kinds.js";
import { datasetName, jobTitle } from "../words.js";
import { tagsField } from "./labels.js";

const RECENT_POLICIES = 100;

// A second try at the same request, after an answer was lost, must not start a second job.
function submitter() {
  let sent, key;
  return async (request) => {
    if (sent !== JSON.stringify(request)) key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    sent = JSON.stringify(request);
    const job = await post("jobs", { json: request, headers: { "Idempotency-Key": key } });
    location.hash = address("jobs", job.id);
  };
}

function requestField(editor) {
  const hint = ["Rates are decimals here. The ", Object.assign(link("API page", "docs"), { target: "_blank" }), " describes every field."];
  return field("", "Request", editor, { wide: true, hint });
}

export async function newJobView(signal, id, kind) {
  const dataset = await get(path("datasets", id), { signal });
  const wanted = (policy) => policy.kind !== "payoff";
  const policies = kind === "backtest" ? (await list("policies", { wanted, enough: RECENT_POLICIES, signal })).items : [];
  const sets = kind === "backtest" ? (await list("datasets", { wanted: (each) => each.paths, signal })).items : [];
  const { title, pitch, fields: ownFields } = KINDS[kind];
  const editor = json();
  let asJson = false;
  const toggle = button("Edit as JSON", () => {
    const request = asJson || read(element);
    if (!request) return;
    if (!asJson) editor.write(request);
    asJson = !asJson;
    toggle.textContent = asJson ? "Drop these edits, and go back to the form" : "Edit as JSON";
  }, "link");
  const element = form({ label: "Start", submit: submitter(), beside: toggle },
    when(() => !asJson,
      field("/kind", "", fixed(kind)),
      field(`${kind === "sweep" ? "/job" : ""}/data/dataset`, "", fixed(id)),
      fields(field("/name", "Job name", text("", { placeholder: "Optional" })), tagsField()),
      ownFields(dataset, policies, sets),
    ),
    when(() => asJson, requestField(editor)),
  );
  return div("narrow", heading(title, [pitch, h("br"), "Data: ", link(datasetName(dataset), address("datasets", id))]), element);
}

// It starts from the request as it was sent, so that derived defaults follow the change. The seed
// stays, so that the two results differ by the change alone.
export async function againView(signal, id) {
  const [job, sent] = await Promise.all([get(path("jobs", id), { signal }), get(path("jobs", id, "request"), { signal })]);
  (sent.job ?? sent).seed ??= (job.request.job ?? job.request).seed ?? undefined;
  const editor = json();
  editor.write({ ...sent, name: job.name ?? undefined, tags: job.tags.length ? job.tags : undefined });
  return div("narrow", heading("Change and run again", jobTitle(job)), form({ label: "Start", submit: submitter() }, requestField(editor)));
}
