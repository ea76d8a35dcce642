// Asks a policy what to hold today.

import { get, list, path, post, send } from "../api.js";
import { action, address, div, drawing, facts, fill, heading, link, note, notice, save, section, table } from "../dom.js";
import { byName, checkbox, number, numbers, required, select, text } from "../forms/controls.js";
import { field, fields, form, scope, when } from "../forms/form.js";
import { amount, counted, day, percent, period, policyTitle } from "../words.js";

const POSITIONS = {
  below_p05: "Below the 5th percentile",
  p05_to_p20: "5th to 20th percentile",
  p20_to_p80: "20th to 80th percentile",
  p80_to_p95: "80th to 95th percentile",
  above_p95: "Above the 95th percentile",
};

function stateFields(policy, wantsOrders, isLive) {
  const opening = policy.initial_wealth + policy.cash_flows.per_year / policy.rebalances_per_year;
  const typed = () => !isLive();
  const ownWealth = number("", "", { placeholder: "As if it had followed the policy" });
  return [
    when(typed, field("/time", "Time since the start", required(number(0, `of ${counted(policy.horizon_years, "year")}`)))),
    !policy.time_only && when(() => typed() && !wantsOrders(), field("/wealth", "Wealth now", required(number(opening)), { hint: "With today's cash flow." })),
    when(() => isLive() && !wantsOrders(), field("/wealth", "The fund's own wealth", ownWealth, { hint: "With today's cash flow." })),
    policy.objective.beta != null && !policy.time_only &&
      when(typed, field("/benchmark_wealth", "Benchmark's wealth", number(opening), { hint: "What the same money would be worth in it." })),
    policy.signals.length > 0 && when(typed, field("/signals", "Signals", byName(policy.signals), {
      wide: true, hint: `As they were ${counted(policy.signal_lag, "period")} before the coming one.`,
    })),
    policy.sees_holdings && when(() => !wantsOrders() && (typed() || ownWealth.input.value), field("/holdings", "Held now", byName(policy.assets), {
      wide: true, hint: "In money or as weights. Leave them empty if all is in cash.",
    })),
  ];
}

// For the data sets that hold the policy's assets.
function mandateFields(datasets, live) {
  const start = text("", { placeholder: "2024-01" });
  const read = () => (/^\d+$/.test(start.read()) ? Number(start.read()) : start.read());
  return datasets.length > 0 && [
    field(null, "", live, { wide: true }),
    when(live.read,
      field("/dataset", "Returns up to now", select(datasets.map(({ id, name }) => [id, name ?? id]))),
      field("/mandate/start", "Began in", required({ ...start, read }), { hint: "A month or a day." }),
    ),
  ];
}

function standing(status) {
  const place = (range) => range && `${POSITIONS[range.position]} (5th to 95th: ${amount(range.p05)} to ${amount(range.p95)})`;
  return [
    !status.rebalances_now && notice("mixed", "This is not one of the policy's rebalancing dates."),
    facts([
      ["Years since the start", amount(status.time)],
      ["Returns up to", status.as_of != null && day(status.as_of)],
      ["Cash flow due now", amount(status.cash_flow)],
      ["Paid in so far", amount(status.paid_in)],
      ["Wealth", status.wealth != null && amount(status.wealth)],
      ["Benchmark", amount(status.benchmark_wealth)],
      ["Wealth in its forecast", place(status.wealth_forecast)],
      ["Over the benchmark's", place(status.wealth_ratio_forecast)],
    ]),
  ];
}

function answer({ weights, outside_training, orders, cash_left, mandate }) {
  const names = Object.keys(weights).sort((a, b) => weights[b] - weights[a]);
  const [low, high] = [Math.min(0, ...Object.values(weights)), Math.max(...Object.values(weights))];
  const bar = (weight) => drawing(weight < 0 ? "bar short" : "bar", `${low} 0 ${high - low} 1`, "rect", {
    x: Math.min(weight, 0), width: Math.abs(weight), height: 1,
  });
  const order = (name) => {
    const shares = Object.hasOwn(orders, name) ? orders[name] : 0;
    return shares ? `${shares > 0 ? "Buy" : "Sell"} ${amount(Math.abs(shares))}` : "None";
  };
  const rows = names.map((name) => [name, bar(weights[name]), percent(weights[name]), ...(orders ? [order(name)] : [])]);
  return [
    mandate && standing(mandate),
    outside_training && notice("mixed", "Training saw no such state at this time. These are the weights at the edge of what it saw."),
    table(["Asset", "", "Weight", ...(orders ? ["Order"] : [])], rows, "allocation"),
    orders && note(`Cash left: ${amount(cash_left)}.`),
  ];
}

export async function policyView(signal, id) {
  const policy = await get(path("policies", id), { signal });
  if (policy.kind === "payoff") throw new Error("This is a deep payoff, which has no weights to hold.");
  const isDynamic = policy.kind === "rcnn";
  const orders = checkbox("Also work out the orders");
  const live = checkbox("Work it out from the returns since the start");
  const wanted = (each) => policy.assets.every((name) => Object.hasOwn(each.statistics ?? {}, name));
  const datasets = isDynamic ? (await list("datasets", { wanted, enough: 100, signal })).items : [];
  const result = div("", isDynamic ? note("Say where the fund stands, and the weights appear here.") : answer(policy));
  const submit = async ({ states, ...rest }) => {
    const { allocations } = await post(path("policies", id, "allocations"), { json: { ...rest, states: [states?.[0] ?? {}] } });
    fill(result, answer(allocations[0]));
    result.scrollIntoView({ block: "nearest" });
  };
  const asking = form({ label: "Get the allocation", submit }, fields(
    policy.initial_wealth > 0 && field("/initial_wealth", "Wealth at the start", number(policy.initial_wealth), { hint: "In your own money." }),
    mandateFields(datasets, live),
    policy.built_in_signals?.length > 0 && when(() => !live.read(), policy.assets.map((name) =>
      field(["past_returns", name], `Last year's returns of ${name}`, numbers("", "%", "Oldest first"), { wide: true, blamedFor: "/past_returns" }))),
    scope("/states/0",
      isDynamic && stateFields(policy, orders.read, live.read),
      field(null, "", orders, { wide: true }),
      when(orders.read,
        field("/cash", "Cash", required(number())),
        field("/prices", "Price of a share", byName(policy.assets), { wide: true }),
        field("/holdings", "Shares held", byName(policy.assets), { wide: true }),
      ),
    ),
  ));
  // An answer must not stay beside a state that it was not given for.
  if (isDynamic) asking.addEventListener("input", () => fill(result, note("The state has changed; ask again.")));
  const download = async () => save(await (await send(path("policies", id, "weights"))).blob(), `${id}.safetensors`);
  return [
    heading(policyTitle(policy), "", link("Report", address("jobs", policy.job), "button"), action("Download", download)),
    facts([
      ["Trained on", policy.trained_on ? period(policy.trained_on) : "Simulated paths"],
      ["Horizon", isDynamic && counted(policy.horizon_years, "year")],
      ["Rebalances", isDynamic && `${counted(policy.rebalances_per_year, "time")} a year`],
      ["Assets", amount(policy.assets.length)],
    ]),
    div("split even", section("Where the fund stands", asking), section("What to hold", result)),
  ];
}
