import { has, say, t } from "./words.js";

/** The server's own `detail` is English, and is for programs and the command line, so it is never shown. */
export const errorText = (code) => t(has(`error.${code}`) ? `error.${code}` : "error.unexplained");

export class Failure extends Error {
  constructor(status, body) {
    // A proxy answers with one of these for a server that is down.
    const isAway = [0, 502, 503, 504].includes(status) && !body.code;
    super(body.faults?.map(say).join("\n") || errorText(isAway ? "unreachable" : body.code));
    Object.assign(this, { status, code: body.code, detail: body.detail, mergedInto: body.merged_into, changes: body.changes ?? [] });
  }
}

export function query(values) {
  const given = Object.entries(values).filter(([, value]) => value);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** While it is on, a login that has ended does not lead to the login page: the browser is bound for the provider's. */
export const loggingOut = { isOn: false };

export async function call(method, path, body) {
  const isJson = body?.constructor === Object;
  const options = isJson ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
  const reply = await fetch(path, { method, ...options }).catch(() => {
    throw new Failure(0, {});
  });
  if (reply.status === 401 && !loggingOut.isOn) location.assign(`/login${location.hash}`);
  if (!reply.ok) throw new Failure(reply.status, await reply.json().catch(() => ({})));
  return reply.status === 204 ? null : reply.json();
}

/** A path that names the version of a record that the officer saw. */
export const atVersion = (path, version, more = {}) => path + query({ version: String(version), ...more });

export const get = (path, values = {}) => call("GET", path + query(values));
export const personPath = (person) => `/api/people/${encodeURIComponent(person)}`;

/** The site's rules and limits, and the account. The router reads them again for each page. */
export const site = {};
export const ROLES = ["viewer", "reviewer", "officer", "admin"];
export const may = (role) => ROLES.indexOf(site.account.role) >= ROLES.indexOf(role);
/** Only the name of someone who came by single sign-on has a slash. */
export const hasLocalAccount = () => !site.account.name.includes("/");
