// Requests to the server, and the state that all views share.

export let state = null;
const listeners = [];
const UNREACHABLE = "The server does not answer. Start tellwhy review again, and carry on here.";

async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error(UNREACHABLE);
  });
  const content = await response.json().catch(() => ({}));
  if (response.ok) return content;
  const error = new Error(content.detail ?? "The server failed. Its terminal says why.");
  throw Object.assign(error, { isConflict: response.status === 409 });
}

export const get = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`);

export function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(body) });
}

/** Wraps a request so that its result is used only if no later one has been made. */
export function onlyLatest() {
  let latest;
  return (promise, use, fail) => {
    latest = promise;
    promise.then(
      (result) => latest === promise && use(result),
      (error) => latest === promise && fail(error),
    );
  };
}

export function setState(next) {
  const before = state;
  state = next;
  for (const [key, listener] of listeners) {
    if (!before || JSON.stringify(key(before)) !== JSON.stringify(key(state))) listener();
  }
}

/** Calls `listener` whenever the part of the state that `key` picks has changed. */
export const watch = (key, listener) => listeners.push([key, listener]);

const newest = onlyLatest();

export function refresh() {
  const asked = get("state");
  newest(asked, setState, () => {});
  return asked;
}
