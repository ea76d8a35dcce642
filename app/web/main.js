// Shows the view that the address names.

import { currentKey, forgetKey } from "./api.js";
import { fill, heading, link, notice } from "./dom.js";
import { datasetView } from "./views/dataset.js";
import { datasetsView } from "./views/datasets.js";
import { deriveView } from "./views/derive.js";
import { jobView } from "./views/job.js";
import { jobsView } from "./views/jobs.js";
import { keyView } from "./views/key.js";
import { labelsView } from "./views/labels.js";
import { againView, newJobView } from "./views/new-job.js";
import { policiesView } from "./views/policies.js";
import { policyView } from "./views/policy.js";

// A view takes a signal that fires when it is left, then the parts of its address.
const VIEWS = [
  [/^$/, "datasets", datasetsView],
  [/^derive$/, "datasets", deriveView],
  [/^datasets\/([\w-]+)$/, "datasets", datasetView],
  [/^datasets\/([\w-]+)\/(rcnn|sweep|deep_portfolio|backtest)$/, "jobs", newJobView],
  [/^(datasets)\/([\w-]+)\/rename$/, "datasets", labelsView],
  [/^(jobs)\/([\w-]+)\/rename$/, "jobs", labelsView],
  [/^jobs$/, "jobs", jobsView],
  [/^jobs\/([\w-]+)$/, "jobs", jobView],
  [/^jobs\/([\w-]+)\/again$/, "jobs", againView],
  [/^policies$/, "policies", policiesView],
  [/^policies\/([\w-]+)$/, "policies", policyView],
  [/^/, "", () => [heading("There is no such page"), link("Start from your data", "#/")]],
];

const main = document.querySelector("main");
const signOut = document.querySelector("#sign-out");
let leaving = new AbortController();

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const place = location.hash.replace(/^#\/?/, "");
  const [pattern, tab, view] = VIEWS.find(([each]) => each.test(place));
  for (const each of document.querySelectorAll("[data-tab]")) each.ariaCurrent = each.dataset.tab === tab ? "page" : null;
  signOut.hidden = !currentKey();
  main.ariaBusy = "true";
  let content;
  try {
    content = await view(signal, ...place.match(pattern).slice(1));
  } catch (error) {
    if (signal.aborted) return;
    content = error.status === 401 ? keyView(show) : [heading("This page cannot be shown"), notice("bad", error.message)];
  }
  if (signal.aborted) return;
  fill(main, content);
  main.ariaBusy = null;
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

signOut.onclick = () => {
  forgetKey();
  show();
};
addEventListener("hashchange", show);
show();
