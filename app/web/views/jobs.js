// The list of jobs.

import { list, pause } from "../api.js";
import { address, badge, button, div, fill, h, heading, link, note, table } from "../dom.js";
import { capitalised, datasetName, jobTitle, moment, percent } from "../words.js";

const TONES = { succeeded: "good", failed: "bad", running: "busy" };
const AT_A_TIME = 50;

export const isUnfinished = ({ status }) => status === "queued" || status === "running";

export function statusBadge({ status, progress }) {
  return badge(TONES[status] ?? "neutral", status === "running" ? `Running, ${percent(progress, 0)}` : capitalised(status));
}

// `detail` gives the small print under a job's title.
export function jobTable(jobs, detail) {
  const named = (job) => [link(jobTitle(job), address("jobs", job.id)), h("small", {}, detail(job))];
  const rows = jobs.map((job) => [named(job), statusBadge(job), moment(job.created_at)]);
  return table(["Job", "Status", " Submitted"], rows, "listing");
}

export async function jobsView(signal) {
  const datasets = new Map((await list("datasets", { signal })).items.map((each) => [each.id, datasetName(each)]));
  const data = ({ request }) => datasets.get((request.job ?? request).data.dataset);
  const element = div("");
  let enough = AT_A_TIME;
  let changing = false;
  const refresh = async () => {
    const { items, more } = await list("jobs", { wanted: (job) => !job.parent, enough, signal });
    changing = items.some(isUnfinished);
    fill(element,
      items.length ? jobTable(items, data) : note("There are none yet. ", link("Pick a data set", "#/"), " to start one."),
      more && button("Show older jobs", () => refresh((enough += AT_A_TIME)), "link"),
    );
  };
  await refresh();
  (async () => {
    while (changing && !signal.aborted) await pause(2).then(refresh).catch(() => {}); // The next round tries again.
  })();
  return [heading("Jobs", "", link("New job", "#/", "button")), element];
}
