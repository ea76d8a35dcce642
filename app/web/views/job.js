// One job: its progress while it runs, then its report.

import { events, get, list, path, pause, post, send } from "../api.js";
import { action, address, div, fill, fold, h, heading, link, note, notice, save } from "../dom.js";
import { amount, capitalised, counted, jobTitle, moment, percent } from "../words.js";
import { isUnfinished, jobTable, statusBadge } from "./jobs.js";

function progressPanel(job, signal) {
  const bar = h("progress", { max: 1, ariaLabel: "Progress" });
  const [stage, detail] = [h("strong"), h("span", { className: "note" })];
  let status;
  const update = (event) => {
    ({ status } = event);
    if (!isUnfinished(event)) return;
    if (event.status === "queued") bar.removeAttribute("value");
    else bar.value = event.progress;
    fill(stage, capitalised(event.stage || (event.status === "queued" ? "waiting for a worker" : "running")));
    if (event.queue_position) fill(detail, `Number ${amount(event.queue_position)} in the queue`);
    else if (status !== "queued") fill(detail, event.loss != null && `Training loss ${event.loss.toPrecision(3)} · `, percent(event.progress, 0));
  };
  update(job);
  (async () => { // Events do not carry the place in the queue.
    while (!signal.aborted) {
      await pause(2);
      const latest = status === "queued" && (await get(path("jobs", job.id), { signal }).catch(() => {}));
      if (status === "queued" && latest?.status === "queued") update(latest);
    }
  })();
  const cancel = action("Cancel", () => post(path("jobs", job.id, "cancel")));
  const element = div("progress", div("spread", stage, detail), bar, div("spread", note("It keeps running if you leave this page."), cancel));
  return { element, update, lose: () => fill(stage, "Reconnecting to the service") };
}

// Returns the job once it has ended. The stream may break, as when the service restarts.
async function follow(id, panel, signal) {
  for (;;) {
    try {
      for await (const event of events(id, signal)) panel.update(event);
      const job = await get(path("jobs", id), { signal });
      if (!isUnfinished(job)) return job;
    } catch (error) {
      if (signal.aborted || (error.status >= 400 && error.status < 429)) throw error;
      panel.lose();
    }
    await pause(1);
  }
}

async function remove(id) {
  if (!confirm("Delete this job, its result and its policies?")) return;
  const target = path("jobs", id);
  await send(target, { method: "DELETE" }).catch((error) => {
    const recorded = error.message.includes("with_allocations");
    if (!recorded || !confirm("Its policies have answered requests. Delete the record of those too?")) throw error;
    return send(`${target}?with_allocations=true`, { method: "DELETE" });
  });
  location.hash = "#/jobs";
}

// The frame has an origin of its own, so the report can reach neither this page nor its key.
function framed(report, signal) {
  const frame = h("iframe", { name: "outpace-report", title: "Report", sandbox: "allow-scripts", srcdoc: report });
  addEventListener("message", ({ source, data }) => {
    if (source === frame.contentWindow) frame.style.height = `${Number(data.height) + 1}px`;
  }, { signal });
  return frame;
}

const commonActions = (job) => [
  link("Change and run again", address("jobs", job.id, "again"), "button"),
  link("Rename", address("jobs", job.id, "rename"), "button"),
  !job.parent && action("Delete", () => remove(job.id)),
];

const origin = (job) => [`Submitted ${moment(job.created_at)}`, job.parent && [", as a run of ", link("a sweep", address("jobs", job.parent))]];

async function runsOf(job, signal) {
  const { items } = await list("jobs", { query: [["parent", job.id]], signal });
  const settings = ({ request }) => Object.keys(job.request.vary)
    .map((varied) => `${varied} = ${JSON.stringify(varied.split(".").reduce((part, key) => part?.[key], request))}`)
    .join(", ");
  return fold(`The reports of its ${counted(items.length, "run")}`, jobTable(items.reverse(), settings));
}

async function succeeded(job, signal) {
  const { id, kind } = job;
  const [report, result, runs] = await Promise.all([
    send(path("jobs", id, "report"), { signal }).then((reply) => reply.text()),
    ["rcnn", "deep_portfolio"].includes(kind) && get(path("jobs", id, "results"), { signal }),
    kind === "sweep" && runsOf(job, signal),
  ]);
  const download = (part, name) => async () => save(await (await send(path("jobs", id, part))).blob(), name);
  document.title = `${jobTitle(job)} · Outpace`;
  return [
    div("toolbar",
      div("actions",
        action("Download the report", () => save(new Blob([report], { type: "text/html" }), `report-${id}.html`), "primary"),
        result && link("Ask for an allocation", address("policies", result.policy), "button"),
        result?.glide_path && link("Ask the glide path", address("policies", result.glide_path.policy), "button"),
        kind === "backtest" && action("Series as CSV", download("series", `series-${id}.csv`)),
        action("Results as JSON", download("results", `results-${id}.json`)),
        commonActions(job),
      ),
      note(job.name && `${job.name} · `, origin(job)),
    ),
    runs,
    framed(report, signal),
  ];
}

function ended(job, signal) {
  if (job.status === "succeeded") return succeeded(job, signal);
  return [
    heading(jobTitle(job), [statusBadge(job), " ", origin(job)], commonActions(job)),
    job.error ? notice("bad", h("strong", {}, job.error.title), h("p", {}, job.error.detail)) : notice("neutral", "The job was cancelled, so it has no result."),
  ];
}

export async function jobView(signal, id) {
  const job = await get(path("jobs", id), { signal });
  if (!isUnfinished(job)) return ended(job, signal);
  const panel = progressPanel(job, signal);
  const element = div("", heading(jobTitle(job), origin(job)), panel.element);
  follow(id, panel, signal)
    .then((last) => ended(last, signal))
    .catch((error) => notice("bad", error.message))
    .then((content) => fill(element, content));
  return element;
}
