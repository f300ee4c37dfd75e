// The crossings that just missed the threshold, offered on a person's page.

import { get, personPath } from "../api.js";
import { fill, h } from "../dom.js";
import { crop, loading, personId, personLink, picture, state } from "../parts.js";
import { fullMoment, score, t } from "../words.js";
import { isHeld } from "./corrections.js";
import { addAtOnce, consequence, merge, mergeById } from "./merging.js";
import { counted, wayLabel } from "./visit.js";

const CROSSINGS_SHOWN = 8;

export function nearMisses(record, reload) {
  const body = h("div", loading());
  get(`${personPath(record.person)}/duplicates`).then(
    ({ matches, threshold }) => fill(
      body,
      h("p.quiet", t(matches.length ? "duplicates.hint" : "duplicates.none")),
      h("ul.matches", matches.map((match) => offer(record, match, threshold, reload))),
    ),
    (failure) => fill(body, h("p.problem", failure.message)),
  );
  const byId = h("button.plain", { onclick: () => mergeById(record, reload) }, t("act.mergeById"));
  return h("section.card.near-misses", h("div.heading", h("h2", t("duplicates.title")), h("span.spacer"), byId), body);
}

function offer(record, match, threshold, reload) {
  const { crossings } = match;
  const theirs = ({ crop: id, start, direction }) => picture(crop(id, t("visit.alt", { time: fullMoment(start) })), [wayLabel(direction), " ", fullMoment(start)]);
  // One click is enough only where the page shows all that it adds, and no mark or hold is affected.
  const isPlain = crossings.length <= CROSSINGS_SHOWN && !match.mark && !isHeld(record) && !match.gain.would_lose.length;
  const add = ({ target }) => addAtOnce(record, match, reload, target);
  return h(
    "li.match",
    h("div.side-by-side", h("div.own", picture(crop(match.own_crop), t("duplicates.own"))), crossings.slice(-CROSSINGS_SHOWN).map(theirs)),
    h(
      "div",
      h("p.identity", h("a", { href: personLink(match.person) }, personId(match.person)), state(match)),
      h("p", t("link.match", { score: score(match.score), threshold: score(threshold) })),
      h("p", t("duplicates.wouldMake", { count: counted(match.gain) }), " ", consequence(match.gain)),
      h(
        "div.buttons",
        isPlain && h("button.add", { onclick: add }, t("duplicates.add", { n: crossings.length })),
        h("button", { class: isPlain && "plain", onclick: () => merge(record, match.person, reload) }, t("act.merge")),
      ),
    ),
  );
}
