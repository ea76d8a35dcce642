// Numbers, dates and resources as a reader wants them.

const MISSING = "–";
const written = (value, options) => value.toLocaleString("en", { signDisplay: "negative", ...options }).replace("-", "−");

export const amount = (value) => written(value, { maximumFractionDigits: Math.abs(value) < 1 ? 6 : 2 });
export const counted = (count, noun) => `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;
export const rate = (value) => written(value, { style: "percent", maximumFractionDigits: 2 });
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export function percent(value, digits = 1) {
  return value == null ? MISSING : written(value, { style: "percent", minimumFractionDigits: digits });
}

export function day(label) {
  if (typeof label !== "string") return label == null ? MISSING : `row ${label}`;
  return new Date(label).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });
}

export const moment = (time) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
export const period = ({ start, end, paths }) => (paths ? counted(paths, "path") : start == null ? "Undated" : `${day(start)} to ${day(end)}`);

export function listed(names, most = 4) {
  if (names.length <= most + 1) return names.join(", ");
  return `${names.slice(0, most).join(", ")} and ${amount(names.length - most)} more`;
}

export function mix(weights) {
  const held = Object.entries(weights).filter(([, weight]) => weight).sort((a, b) => b[1] - a[1]);
  return held.length === 1 ? held[0][0] : listed(held.map(([name, weight]) => `${rate(weight)} ${name}`), 3);
}

export const leverage = (cap) => (cap === 1 ? "Long-only" : `${amount(100 * cap)}/${amount(100 * cap - 100)}`);
export const datasetName = (dataset) => dataset.name ?? listed(dataset.assets);

// The columns that hold returns: benchmarks, then the assets that are held by default.
export const returnColumns = (dataset) => [...dataset.benchmarks, ...dataset.assets];

export function frequency({ frequency, periods_per_year }) {
  return frequency === "other" ? `${amount(periods_per_year)} a year` : capitalised(frequency);
}

// For an rcnn request, or the policy that it trained.
export function mandate({ constraints, objective, benchmark, time_only }) {
  const rival = benchmark ? mix(benchmark) : "equal weights";
  const relative = objective.beta > 0 ? `to beat ${rival} by ${rate(objective.beta)}` : `against ${rival}`;
  const aim = objective.target ? `to reach ${amount(objective.target)}` : relative;
  return `${leverage(constraints.max_long)} ${time_only ? "glide path" : "policy"} ${aim}`;
}

export const jobTitle = (job) => job.name ?? jobPurpose(job);

export function jobPurpose({ request }) {
  switch (request.kind) {
    case "rcnn": return mandate(request);
    case "sweep": return `Sweep of ${counted(Object.values(request.vary).reduce((runs, each) => runs * each.length, 1), "run")}`;
    case "deep_portfolio": return `Few stocks to ${request.target.type === "track" ? "track" : "beat"} ${request.index}`;
    default: return `Backtest of ${listed(Object.keys(request.strategies))}`;
  }
}

export function policyTitle(policy) {
  return policy.kind === "rcnn" ? mandate(policy) : `${counted(policy.assets.length, "stock")} to follow ${policy.index}`;
}
