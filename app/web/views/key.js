// Asks for an API key.

import { keepKey, Problem, send } from "../api.js";
import { div, h, heading } from "../dom.js";
import { checkbox, required, text } from "../forms/controls.js";
import { field, fields, form } from "../forms/form.js";

const refused = () => new Problem({ errors: [{ pointer: "/key", detail: "This key is unknown or revoked." }] });

export function keyView(proceed) {
  const submit = async ({ key, remember }) => {
    if (!/^[!-~]+$/.test(key)) throw refused();
    await send("jobs?limit=1", { key }).catch((error) => Promise.reject(error.status === 401 ? refused() : error));
    keepKey(key, remember);
    proceed();
  };
  const hint = ["Whoever runs the service makes one with ", h("code", {}, "outpace keys create NAME"), "."];
  return div("narrow", heading("Sign in", "This service needs an API key."), form({ label: "Sign in", submit }, fields(
    field("/key", "API key", required(text("", { type: "password" })), { wide: true, hint }),
    field("/remember", "", checkbox("Remember it on this device"), { wide: true }),
  )));
}
