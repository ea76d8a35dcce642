// The list of policies that have weights to hold.

import { list } from "../api.js";
import { address, button, div, fill, heading, link, note, table } from "../dom.js";
import { moment, period, policyTitle } from "../words.js";

const AT_A_TIME = 50;

export async function policiesView(signal) {
  const element = div("");
  const row = (each) => [
    link(policyTitle(each), address("policies", each.id)),
    each.trained_on ? period(each.trained_on) : "Simulated paths",
    moment(each.created_at),
  ];
  const show = async (enough) => {
    const { items, more } = await list("policies", { wanted: (each) => each.kind !== "payoff", enough, signal });
    fill(element,
      items.length ? table(["Policy", " Trained on", "Made"], items.map(row), "listing") : note("There are none yet. ", link("Pick a data set", "#/"), " to train one."),
      more && button("Show older policies", () => show(enough + AT_A_TIME), "link"),
    );
  };
  await show(AT_A_TIME);
  return [heading("Policies", "Ask one what to hold today."), element];
}
