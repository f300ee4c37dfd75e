// A person on paper: every crossing, on as many sheets as that takes.

import { get, personPath, site } from "../api.js";
import { h } from "../dom.js";
import { onErased } from "../erasure.js";
import { confidenceText, personId, personLink, rule, ruleName, state } from "../parts.js";
import { fullMoment, t } from "../words.js";
import { isHeld } from "./corrections.js";
import { noteList } from "./notes.js";
import { beyondWindow, markText } from "./person.js";
import { crossingList, headline, rulesMet, visitFigure } from "./visit.js";

export async function recordPage({ parts: [id], signal, reload }) {
  const record = await get(`${personPath(id)}/record`);
  onErased(record.person, reload, signal);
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
      h("div.heading", h("h1", headline(record)), h("span.identity", personId(record.person), state(record))),
      beyondWindow(record),
      rulesMet(record),
      record.to_check.map((check) => h("p.unchecked", t("check.printed", { rule: ruleName(check.rule), confidence: confidenceText(check), first: fullMoment(check.seen[0]), second: fullMoment(check.seen[1]) }))),
      (record.mark || record.notes.length > 0) && h("div.said", record.mark && markText(record), noteList(record.notes)),
      crossingList(record, (visit) => visitFigure(visit, isHeld(record), "eager"), { withZone: true }),
      standing > 0 && h("p", t("record.corrected", { n: standing })),
      h("footer.quiet", `${rule()} ${t("record.lead")}`),
    ),
  ];
}
