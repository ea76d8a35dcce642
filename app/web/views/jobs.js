// The list of jobs.

import { list, pause } from "../api.js";
import { address, badge, button, div, fill, fold, h, heading, link, note, table } from "../dom.js";
import { commaSeparated, text } from "../forms/controls.js";
import { field, fields, form } from "../forms/form.js";
import { amount, capitalised, jobPurpose, jobTitle, moment, percent } from "../words.js";

const TONES = { succeeded: "good", failed: "bad", running: "busy" };
const AT_A_TIME = 50;

export const isUnfinished = ({ status }) => status === "queued" || status === "running";

export function statusBadge({ status, progress, queue_position }) {
  const detail = status === "running" ? percent(progress, 0) : queue_position && `number ${amount(queue_position)}`;
  return badge(TONES[status] ?? "neutral", [capitalised(status), detail].filter(Boolean).join(", "));
}

// `detail` gives the small print under a job's title.
export function jobTable(jobs, detail) {
  const named = (job) => [link(jobTitle(job), address("jobs", job.id)), h("small", {}, detail(job))];
  const outcome = (job) => [statusBadge(job), job.verdict && h("small", { className: `outcome ${job.verdict.tone}` }, job.verdict.headline)];
  const rows = jobs.map((job) => [named(job), outcome(job), moment(job.created_at)]);
  return table(["Job", "Status", " Submitted"], rows, "listing");
}

const about = (job) => [job.name && jobPurpose(job), job.dataset_name ?? job.dataset, job.tags.join(", ")].filter(Boolean).join(" · ");

export async function jobsView(signal) {
  const element = div("");
  let enough = AT_A_TIME;
  let changing = false;
  let query = [];
  const refresh = async () => {
    const asked = query;
    const { items, more } = await list("jobs", { query, wanted: (job) => query.length || !job.parent, enough, signal });
    if (asked !== query) return;
    changing = items.some(isUnfinished);
    const none = query.length ? note("No job has that name and those tags.") : note("There are none yet. ", link("Pick a data set", "#/"), " to start one.");
    fill(element,
      items.length ? jobTable(items, about) : none,
      more && button("Show older jobs", () => refresh((enough += AT_A_TIME)), "link"),
    );
  };
  const submit = ({ name, tag = [] }) => {
    query = [...(name ? [["name", name]] : []), ...tag.map((each) => ["tag", each])];
    return refresh();
  };
  const filters = form({ label: "Find", submit }, fields(field("/name", "Name", text()), field("/tag", "Tags", commaSeparated())));
  await refresh();
  (async () => {
    while (!signal.aborted) await pause(2).then(() => changing && refresh()).catch(() => {}); // The next round tries again.
  })();
  return [heading("Jobs", "", link("New job", "#/", "button")), fold("Find by name or tag", filters), element];
}
