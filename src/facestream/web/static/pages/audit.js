import { errorText, get, query } from "../api.js";
import { h } from "../dom.js";
import { empty, filter, heading, personId, personLink, table } from "../parts.js";
import { clock, fullDay, has, say, t } from "../words.js";

const PAGE = "#/audit", PEOPLE_NAMED = 2, NO_ACCOUNT = "(no such account)";

export async function auditPage({ values: { account, person, older } }) {
  const found = await get("/api/audit", { account, person, older });
  const text = (name, value) => h("input", { type: "search", name, value, autocomplete: "off" });
  const headings = [[t("audit.time")], [t("audit.account")], [t("audit.action")], [t("person")], [t("audit.detail")]];
  return [
    heading(t("audit.title"), h("p.quiet", t("audit.hint"))),
    h(
      "div.toolbar",
      filter(PAGE, { account, person }, t("audit.account"), text("account", account)),
      filter(PAGE, { account, person }, t("merge.id"), text("person", person)),
    ),
    found.entries.length ? table(headings, found.entries.map(row)) : empty(t("audit.empty"), t("audit.emptyAdvice")),
    h(
      "nav.toolbar.pager",
      { "aria-label": t("pages") },
      h("span.spacer"),
      older && h("a.button", { href: PAGE + query({ account, person }) }, t("audit.newest")),
      found.older && h("a.button", { id: "older", href: PAGE + query({ account, person, older: found.older }) }, t("audit.older")),
    ),
  ];
}

function row(entry) {
  const [way, , address] = entry.via.split(" ");
  const link = (person) => h("div", h("a", { href: personLink(person) }, personId(person)));
  // An erasure is of one person. The ids after the first are those that they had before merges.
  const ids = entry.action === "erase" ? entry.people.slice(0, 1) : entry.people;
  const people = ids.length > PEOPLE_NAMED ? t("audit.people", { n: ids.length }) : ids.map(link);
  // The first release stored only English.
  const cause = entry.failure_code ? errorText(entry.failure_code) : entry.failure;
  return h(
    "tr",
    h("td.time", `${fullDay(entry.time)} ${clock(entry.time)}`),
    h("td.names", entry.account === NO_ACCOUNT ? t("audit.noAccount") : entry.account, h("small", t(`via.${way}`, { address }))),
    h("td", has(`action.${entry.action}`) ? t(`action.${entry.action}`) : entry.action),
    h("td", entry.everyone ? t("audit.everyone") : people),
    h("td.names", entry.phrases.map(say).join(t("detail.between")), cause && h("small.failed", t("audit.failed", { cause }))),
  );
}
