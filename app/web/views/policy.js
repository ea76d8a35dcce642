// Asks a policy what to hold today.

import { get, path, post, send } from "../api.js";
import { action, address, div, drawing, facts, fill, heading, link, note, notice, save, section, table } from "../dom.js";
import { byName, checkbox, number, numbers, required } from "../forms/controls.js";
import { field, fields, form, scope, when } from "../forms/form.js";
import { amount, counted, percent, period, policyTitle } from "../words.js";

function stateFields(policy, wantsOrders) {
  const opening = policy.initial_wealth + policy.cash_flows.per_year / policy.rebalances_per_year;
  return [
    field("/time", "Time since the start", required(number(0, `of ${counted(policy.horizon_years, "year")}`))),
    when(() => !wantsOrders(), field("/wealth", "Wealth now", required(number(opening)), { hint: "With today's cash flow." })),
    policy.objective.beta != null &&
      field("/benchmark_wealth", "Benchmark's wealth", number(opening), { hint: "What the same money would be worth in it." }),
    policy.signals.length > 0 && field("/signals", "Signals", byName(policy.signals), {
      wide: true, hint: `As they were ${counted(policy.signal_lag, "period")} before the coming one.`,
    }),
    policy.sees_holdings && when(() => !wantsOrders(), field("/holdings", "Held now", byName(policy.assets), {
      wide: true, hint: "In money or as weights. Leave them empty if all is in cash.",
    })),
  ];
}

function answer({ weights, outside_training, orders, cash_left }) {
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
  const result = div("", isDynamic ? note("Say where the fund stands, and the weights appear here.") : answer(policy));
  const submit = async ({ states, ...rest }) => {
    const { allocations } = await post(path("policies", id, "allocations"), { json: { ...rest, states: [states?.[0] ?? {}] } });
    fill(result, answer(allocations[0]));
    result.scrollIntoView({ block: "nearest" });
  };
  const asking = form({ label: "Get the allocation", submit }, fields(
    policy.initial_wealth > 0 && field("/initial_wealth", "Wealth at the start", number(policy.initial_wealth), { hint: "In your own money." }),
    policy.built_in_signals?.length > 0 && policy.assets.map((name) =>
      field(["past_returns", name], `Last year's returns of ${name}`, numbers("", "%", "Oldest first"), { wide: true, blamedFor: "/past_returns" })),
    scope("/states/0",
      isDynamic && stateFields(policy, orders.read),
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
      ["Trained on", policy.trained_on ? period(policy.trained_on) : "A model"],
      ["Horizon", isDynamic && counted(policy.horizon_years, "year")],
      ["Rebalances", isDynamic && `${counted(policy.rebalances_per_year, "time")} a year`],
      ["Assets", amount(policy.assets.length)],
    ]),
    div("split even", section("Where the fund stands", asking), section("What to hold", result)),
  ];
}
