// The service. Paths are relative, so that the page also works behind a proxy's prefix.

const KEY = "outpace-key";

export class Problem extends Error {
  constructor({ detail, status = 0, errors = [] }) {
    super(detail);
    Object.assign(this, { status, errors });
  }
}

export const currentKey = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export function keepKey(key, remember) {
  forgetKey();
  (remember ? localStorage : sessionStorage).setItem(KEY, key);
}

export function forgetKey() {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(KEY);
}

export const path = (...parts) => parts.map(encodeURIComponent).join("/");

export async function send(target, { json, key = currentKey(), ...options } = {}) {
  const headers = { ...options.headers };
  if (key) headers.Authorization = `Bearer ${key}`;
  if (json !== undefined) {
    headers["Content-Type"] = "application/json";
    options.body = JSON.stringify(json);
  }
  const reply = await fetch(target, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new Problem({ detail: "The service cannot be reached. Is it running?" });
  });
  if (reply.ok) return reply;
  const isProblem = reply.headers.get("Content-Type")?.includes("problem+json");
  throw new Problem(isProblem ? await reply.json() : { status: reply.status, detail: `The service answered ${reply.status}.` });
}

export const get = async (target, options) => (await send(target, options)).json();
export const post = (target, options) => get(target, { method: "POST", ...options });

// Newest first. `query` holds pairs of a filter and its value. It stops once it has `enough` of those that are `wanted`.
export async function list(resource, { query = [], wanted = () => true, enough = Infinity, signal } = {}) {
  const items = [];
  let cursor;
  do {
    const page = await get(`${resource}?${new URLSearchParams([...query, ["limit", 100], ...(cursor ? [["cursor", cursor]] : [])])}`, { signal });
    items.push(...page.items.filter(wanted));
    cursor = page.next_cursor;
  } while (cursor && items.length < enough);
  return { items: items.slice(0, enough), more: Boolean(cursor) || items.length > enough };
}

// A job's server-sent events. EventSource cannot send a key, so this reads the stream itself.
export async function* events(id, signal) {
  const reader = (await send(path("jobs", id, "events"), { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (pending + part.value).split("\n");
    pending = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}

export const pause = (seconds) => new Promise((resume) => setTimeout(resume, 1000 * seconds));
