// Printing, by the console's button or the browser's own. The style sheet keeps a page off paper until it is allowed here.

import { Failure, personPath } from "./api.js";
import { fill } from "./dom.js";
import { t } from "./words.js";

const refusal = document.getElementById("print-refusal");
const allow = (isAllowed) => document.body.classList.toggle("printable", isAllowed);
let shown;

/** The router calls this with each page that it has drawn. */
export function guardPrinting(section, [id]) {
  shown = { section, person: section.name === "people" && id };
  allow(Boolean(section.showsNobody));
}

/** The browser prints as soon as "beforeprint" returns, so this request blocks. Throws a Failure. */
function callAndWait(method, path, body) {
  const request = new XMLHttpRequest();
  request.open(method, path, false);
  request.setRequestHeader("Content-Type", "application/json");
  try {
    request.send(body && JSON.stringify(body));
  } catch {
    throw new Failure(0, {});
  }
  if (request.status < 300) return;
  const isJson = request.getResponseHeader("Content-Type") === "application/json";
  throw new Failure(request.status, isJson ? JSON.parse(request.responseText) : {});
}

/** The server checks the role, and that a person whose page this is has not been erased. */
function logPrint({ section, person }) {
  if (person) return callAndWait("GET", `${personPath(person)}/record`);
  const links = [...document.querySelectorAll("main a[href^='#/people/']")];
  const people = new Set(links.map((link) => link.hash.split(/[/?]/)[2]));
  callAndWait("POST", "/api/prints", { page: section.name, people: [...people] });
}

addEventListener("beforeprint", () => {
  if (!shown || shown.section.showsNobody) return;
  allow(false);
  try {
    logPrint(shown);
    allow(true);
  } catch (failure) {
    fill(refusal, failure.status === 403 ? t("print.forbidden") : t("print.failed", { cause: failure.message }));
  }
});
