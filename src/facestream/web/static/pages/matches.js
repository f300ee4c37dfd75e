// Someone found by a search, or suggested as a duplicate.

import { h } from "../dom.js";
import { crop, followedState, personId, personLink } from "../parts.js";
import { moment, score, t } from "../words.js";
import { onRecord } from "./visit.js";

export function matchCard(match, action) {
  return h(
    "li.match",
    h("div.strip", match.crops.map((id) => crop(id))),
    h(
      "div",
      h("a", { href: personLink(match.person) }, personId(match.person)),
      " ",
      followedState(match),
      h("p", h("strong", t("match.score", { score: score(match.score) })), ` · ${match.visits ? t("visits", { n: match.visits }) : onRecord(match.totals)}`),
      h("small", t("lastSeenAt", { time: moment(match.last_seen) })),
    ),
    action,
  );
}
