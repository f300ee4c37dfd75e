// Who changed a mark, an entry, a verdict or a role, and to what.

import { h } from "./dom.js";
import { fullDay, fullMoment, t } from "./words.js";

function valueText(field, value) {
  if (!value) return t("revision.none");
  if (field === "until" || field === "expires") return fullDay(value);
  if (field === "role") return t(`role.${value}`);
  if (field === "mark" || field === "status") return t(`revision.is.${value}`);
  return value;
}

function line({ by, at, values }) {
  const fields = Object.entries(values).map(([field, value]) => h("span.note", t(`revision.${field}`, { value: valueText(field, value) })));
  return h("li", h("small", `${by} · ${fullMoment(at)}`), fields);
}

/** The newest first. */
export const revisionList = (revisions) => h("ul.revisions", revisions.toReversed().map(line));

/** Folded away, and only if there is more to tell than the present state. */
export const earlierRevisions = (revisions) => revisions.length > 1 && h("details", h("summary", t("revision.history")), revisionList(revisions));
