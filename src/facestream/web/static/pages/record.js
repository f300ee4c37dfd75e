// A person on one sheet of paper.

import { get, personPath, site } from "../api.js";
import { h } from "../dom.js";
import { personId, personLink, rule, state } from "../parts.js";
import { fullMoment, t } from "../words.js";
import { daysChart, markText } from "./person.js";
import { visitFigure } from "./visit.js";

const MOST_VISITS = 18, LONGEST_NOTE = 300;

export async function recordPage({ parts: [id] }) {
  const record = await get(`${personPath(id)}/record`);
  const byWeight = record.visits.toReversed().sort((one, other) => other.least_certain - one.least_certain);
  const shown = record.visits.filter((visit) => byWeight.indexOf(visit) < MOST_VISITS);
  const standing = record.corrections.filter((done) => !done.undone).length;
  return [
    h(
      "div.toolbar.unprinted",
      h("a.back", { href: personLink(record.person) }, `← ${t("record.back")}`),
      h("span.spacer"),
      h("span.quiet", t("record.warning")),
      h("button.primary", { onclick: () => print() }, t("record.print")),
    ),
    h(
      "article.sheet",
      h("p.quiet", t("record.header", { site: site.site, by: site.account.name, time: fullMoment(record.read_at), zone: site.timezone })),
      h("div.heading", h("h1", t("person.visitsIn", { n: record.visits_in_window, days: site.window_days })), h("span.identity", personId(record.person), state(record))),
      record.mark && h("div.said", markText({ ...record.mark, note: shortened(record.mark.note) })),
      daysChart(record),
      h("ul.visits", shown.map((visit) => h("li", visitFigure(visit, "eager")))),
      shown.length < record.visits.length && h("p", t("record.more", { shown: shown.length, n: record.visits.length })),
      standing > 0 && h("p", t("record.corrected", { n: standing })),
      h("footer.quiet", `${rule()} ${t("record.lead")}`),
    ),
  ];
}

function shortened(note) {
  const letters = [...note.replace(/\s+/g, " ")];
  return letters.slice(0, LONGEST_NOTE).join("") + (letters.length > LONGEST_NOTE ? ` ${t("record.noteGoesOn")}` : "");
}
