// The cases whose evidence is held, and the button that saves a case file.

import { call, Failure, get, personPath } from "../api.js";
import { ask } from "../dialog.js";
import { fill, h } from "../dom.js";
import { badge, crop, empty, field, heading, leaveEmptyPage, loading, pageOf, pager, personId, personLink, ruleNames, table, toast } from "../parts.js";
import { fullDay, language, t } from "../words.js";
import { onRecord } from "./visit.js";

const PAGE = "#/cases", LENGTH = 25, SAVING_MILLISECONDS = 60_000;

export async function casesPage({ values, signal, memory }) {
  const page = pageOf(values);
  const offset = (page - 1) * LENGTH;
  const { cases, total } = await get("/api/cases", { offset, limit: LENGTH });
  if (leaveEmptyPage({ values, signal }, total, LENGTH)) return loading();
  const all = cases.length
    ? [list(cases), pager(PAGE, {}, page, LENGTH, cases.length, total, offset + LENGTH < total)]
    : empty(t("cases.none"), t("cases.noneAdvice"));
  const results = h("div", { "aria-live": "polite" }, all);
  const input = h("input", { id: "find-case", type: "search", maxlength: 200, autocomplete: "off", oninput: () => input.value || search() });

  // A document's number stays out of the address, and so out of the browser's history.
  async function search() {
    const find = (memory.find = input.value);
    if (!find.trim()) return fill(results, all);
    const shown = await call("POST", "/api/cases/find", { find }).then(
      (found) => (found.cases.length ? list(found.cases) : empty(t("cases.noMatch"), t("cases.noMatchAdvice"))),
      (failure) => h("p.problem", failure.message),
    );
    if (input.value === find) fill(results, shown);
  }

  input.value = memory.find ?? "";
  await search();
  const onsubmit = (event) => (event.preventDefault(), search());
  return [
    heading(t("nav.cases"), h("p.quiet", t("cases.hint"))),
    h("form.toolbar", { onsubmit, role: "search" }, field(t("cases.find"), input), h("button", t("cases.findNow"))),
    results,
  ];
}

function list(cases) {
  const headings = [[t("person")], [t("cases.seen")], [t("cases.documents")], [t("cases.note"), "wide"], [t("cases.until")]];
  return table(headings, cases.map((own) => h(
    "tr.opens.case",
    h("td", h("a.who", { href: personLink(own.person) }, crop(own.crop, own.person), personId(own.person))),
    h(
      "td",
      h("strong", onRecord(own.totals)),
      h("small", ruleNames(own.rules_met.map((flag) => flag.rule))),
      own.visits_since_confirmed > 0 && h("small.unchecked", t("hold.sinceSome", { n: own.visits_since_confirmed })),
    ),
    h("td.names", own.documents.join(", ") || "–"),
    h("td.wide", own.outcome && badge("outcome", t(`outcome.${own.outcome}`)), h("small.clipped", { title: own.note }, own.note)),
    h("td.time", fullDay(own.until), h("small.clipped", own.by)),
  )));
}

export function caseFileButton({ person }) {
  const button = h("button", { id: "case-file", onclick }, t("case.save"));

  async function onclick() {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    fill(button, t("case.making"));
    try {
      const missing = await download(`${personPath(person)}/case.zip?language=${language}`, `case-${person}.zip`);
      toast([t("case.saved"), missing > 0 && t("case.noFrames", { n: missing })].filter(Boolean).join(" "));
    } catch (failure) {
      ask({ title: t("case.failed"), body: h("p", failure.message) });
    }
    fill(button, t("case.save")).ariaBusy = null;
  }

  return button;
}

/** Fetched first, since a plain link would save an error as if it were the file. Returns how many frames are missing. */
async function download(path, name) {
  const unreachable = () => Promise.reject(new Failure(0, {}));
  const reply = await fetch(path).catch(unreachable);
  if (!reply.ok) throw new Failure(reply.status, await reply.json().catch(() => ({})));
  const href = URL.createObjectURL(await reply.blob().catch(unreachable));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MILLISECONDS);
  return Number(reply.headers.get("Missing-Frames"));
}
