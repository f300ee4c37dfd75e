// The passport gates: finding a document, things to check, each gate's clock, and one gate's records of a day.

import { call, errorText, get, query, site } from "../api.js";
import { ask, isUntouched } from "../dialog.js";
import { fill, h } from "../dom.js";
import { empty, field, filter, filteredLink, heading, leaveEmptyPage, loading, pageOf, pager, select, table, toast } from "../parts.js";
import { fullMoment, number, t } from "../words.js";
import { checkList, documentInput, findDocument, recordList } from "./gate-card.js";

const PAGE = "#/gates";
const CHECKS_A_PAGE = 10;
const RECORDS_A_PAGE = 50;
const REFUSALS_SHOWN = 200;
const OUTCOMES = ["tied", "ambiguous", "no_face", "no_offset", "crowded", "no_camera", "untied", "waiting"];
const ADVISED = ["no_camera", "no_offset", "crowded"];

const gateLink = (name) => `${PAGE}/${encodeURIComponent(name)}`;
const offsetText = (seconds) => (seconds === null ? t("gates.offset.none") : t(`gates.offset.${seconds < 0 ? "behind" : "ahead"}`, { seconds: Math.abs(seconds) }));
const advice = (outcomes) => ADVISED.filter((outcome) => outcomes[outcome]).map((outcome) => t(`gates.advice.${outcome}`, { n: outcomes[outcome] }));

export const gatesPage = (view) => (view.parts.length ? dayPage(view) : overview(view));

async function overview({ values, signal, reload, memory }) {
  const page = pageOf(values);
  const [gates, { checks, more }] = await Promise.all([
    get("/api/gates"),
    get("/api/gates/checks", { offset: (page - 1) * CHECKS_A_PAGE, limit: CHECKS_A_PAGE }),
  ]);
  // The checks have no total, but an empty page shows that they end before it.
  if (!checks.length && leaveEmptyPage({ values, signal }, (page - 1) * CHECKS_A_PAGE, CHECKS_A_PAGE)) return loading();
  const top = heading(t("nav.gates"), h("p.quiet", t("gates.hint")), h("button.primary", { onclick: () => importLog(reload) }, t("gates.import")));
  if (!gates.length) return [top, empty(t("gates.none"), t("gates.noneAdvice"))];
  const headings = [[t("gates.gate")], [t("gates.cameras")], [t("gates.clock")], [t("gates.lastRecord"), "wide"], [""]];
  return [
    top,
    finder(reload, memory),
    h(
      "section.card",
      h("h2", t("gates.checks")),
      checks.length ? checkList(checks, reload) : h("p.quiet", t("gates.noChecks")),
      (more || page > 1) && pager(PAGE, {}, page, CHECKS_A_PAGE, checks.length, null, more),
    ),
    table(headings, gates.map((gate) => gateRow(gate, reload))),
  ];
}

function gateRow(gate, reload) {
  return h(
    "tr",
    h("td.names", h("a", { href: gateLink(gate.name) }, t("gates.gateNamed", { gate: gate.name }))),
    h("td.names", gate.cameras.join(", ") || h("span.failed", t("gates.outcome.no_camera"))),
    h("td", offsetText(gate.found_offset_seconds), gate.given_offset_seconds !== null && h("small", t("gates.offset.given", { offset: offsetText(gate.given_offset_seconds) }))),
    h("td.time.wide", gate.last_record && fullMoment(gate.last_record)),
    h("td.end", h("button.plain", { onclick: () => changeGate(gate, reload) }, t("gates.change"))),
  );
}

/** The number stays out of the page's address, which the browser's history keeps. */
function finder(reload, memory) {
  const input = documentInput();
  const found = h("div", { role: "status" });
  let latest;

  async function show(document) {
    memory.document = document;
    const search = (latest = findDocument(document));
    const refresh = () => show(document);
    const content = await search.then(
      ({ records, checks }) => (records.length
        ? [checkList(checks, reload), recordList(records.toReversed(), refresh), h("button.risky", { onclick: () => erase(records, () => (delete memory.document, reload())) }, t("gates.erase"))]
        : h("p.quiet", t("error.no_document"))),
      (failure) => h("p.problem", failure.message),
    );
    if (search === latest) fill(found, content);
  }

  if (memory.document) show((input.value = memory.document));
  const onsubmit = (event) => (event.preventDefault(), show(input.value));
  return h("section.card.gate-finder", h("form.toolbar", { onsubmit }, field(t("gates.document"), input), h("button", t("gates.find"))), found);
}

function erase([{ document }], reload) {
  ask({
    title: t("gates.eraseTitle", { document }),
    body: h("p", t("gates.eraseText")),
    verb: t("gates.erase"),
    danger: true,
    async act() {
      const { records } = await call("POST", "/api/gates/erase", { document });
      toast(t("gates.eraseDone", { n: records }));
      return reload;
    },
  });
}

function changeGate(gate, reload) {
  const offset = h("input", { name: "offset", type: "number", step: "any", value: gate.given_offset_seconds });
  const risk = h("input", { name: "risk", type: "number", step: "any", min: 0, max: 100, required: true, value: Number((gate.accepted_risk * 100).toPrecision(6)) });
  ask({
    title: t("gates.gateNamed", { gate: gate.name }),
    body: [field(t("gates.offsetField"), offset, t("gates.offsetHint")), field(t("gates.riskField"), risk, t("gates.riskHint"))],
    verb: t("save"),
    async act(values, form) {
      const change = {
        ...(!isUntouched(form, "offset") && { offset: values.offset === "" ? "auto" : Number(values.offset) }),
        ...(!isUntouched(form, "risk") && { risk: values.risk / 100 }),
      };
      if (!Object.keys(change).length) return;
      const tallies = await call("PATCH", "/api/gates", { gate: gate.name, ...change });
      return () => report(t("gates.changed"), tallies, [], reload);
    },
  });
}

function importLog(reload) {
  const encodings = ["utf-8", "gb18030", "big5", "windows-1252"].map((name) => [name, name.toUpperCase()]);
  const orders = ["", "dmy", "mdy"].map((order) => [order, t(`entry.dates.${order || "any"}`)]);
  const file = h("input", { type: "file", name: "file", accept: ".csv,.tsv,.txt,.xlsx,.xlsm", required: true });
  ask({
    title: t("gates.import"),
    body: [
      h("p", t("gates.importText")),
      field(t("gates.file"), file, t("gates.fileHint", { megabytes: site.limits.upload_bytes / 1e6 })),
      h("div.buttons.fields", field(t("entry.encoding"), select("encoding", encodings)), field(t("entry.dates"), select("dates", orders))),
    ],
    verb: t("entry.importNow"),
    async act(values) {
      const form = new FormData();
      for (const [name, value] of Object.entries(values)) if (value) form.append(name, value);
      const done = await call("POST", "/api/gates/import", form);
      const notes = [
        done.repeated > 0 && h("p", t("gates.repeated", { n: done.repeated })),
        done.erased > 0 && h("p", t("gates.erasedEarlier", { n: done.erased })),
        done.ignored_columns.length > 0 && h("p", t("entry.ignored", { columns: done.ignored_columns.join(", ") })),
        done.refused.length > 0 && [
          h("h3", t("gates.refused", { n: done.refused.length })),
          h("ul.remarks", done.refused.slice(0, REFUSALS_SHOWN).map(({ place, code }) => h("li.problem", t("import.about", { subject: place, text: errorText(code) })))),
        ],
      ];
      return () => report(t("gates.added", { n: done.added }), done.gates, notes, reload);
    },
  });
}

async function report(title, tallies, notes, reload) {
  const counts = (outcomes) => OUTCOMES.filter((outcome) => outcomes[outcome]).map((outcome) => outcomeCount(outcome, outcomes));
  const item = ({ gate, outcomes, offset_seconds: offset }) => h(
    "li",
    h("p", h("strong", t("gates.gateNamed", { gate })), ` · ${t("gates.clock")}: ${offsetText(offset)}`),
    h("p", counts(outcomes).join(" · ")),
    advice(outcomes).map((text) => h("p.notice", text)),
    offset === null && outcomes.no_face > 0 && h("p.notice", t("gates.advice.no_footage")),
  );
  await reload();
  ask({ title, body: [h("ul.remarks.gate-tallies", tallies.map(item)), notes] });
}

const outcomeCount = (outcome, outcomes) => `${t(`gates.outcome.${outcome}`)} ${number(outcomes[outcome] ?? 0)}`;

async function dayPage({ parts: [name], values, signal, reload }) {
  const gate = (await get("/api/gates")).find((own) => own.name === name);
  const top = [h("a.back", { href: PAGE }, `← ${t("nav.gates")}`), heading(t("gates.gateNamed", { gate: name }))];
  if (!gate?.last_record) return [top, empty(t("gates.noRecords"), t("gates.noRecordsAdvice"))];

  const chosen = { day: values.day ?? gate.last_record.slice(0, 10), outcome: values.outcome };
  const page = pageOf(values);
  const { outcomes, total, records } = await get("/api/gates/records", { gate: name, ...chosen, offset: (page - 1) * RECORDS_A_PAGE, limit: RECORDS_A_PAGE });
  if (leaveEmptyPage({ values, signal }, total, RECORDS_A_PAGE)) return loading();
  const tab = (outcome, label) =>
    filteredLink(chosen, (now) => gateLink(name) + query({ ...now, outcome }), { "aria-current": outcome === chosen.outcome && "page" }, label);
  const tabs = OUTCOMES.filter((outcome) => outcomes[outcome] || outcome === chosen.outcome).map((outcome) => tab(outcome, outcomeCount(outcome, outcomes)));
  return [
    top,
    h("div.toolbar", filter(gateLink(name), chosen, t("day"), h("input", { type: "date", name: "day", value: chosen.day, required: true }))),
    advice(outcomes).map((text) => h("p.notice", text)),
    h("nav.tabs", tab(undefined, t("gates.all")), tabs),
    records.length ? h("section.card", recordList(records, reload)) : empty(t("gates.noRecords"), t("gates.noRecordsAdvice")),
    total > RECORDS_A_PAGE && pager(gateLink(name), chosen, page, RECORDS_A_PAGE, records.length, total, page * RECORDS_A_PAGE < total),
  ];
}
