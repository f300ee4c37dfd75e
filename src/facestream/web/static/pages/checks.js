// Rules to check: the two faces of a doubtful link side by side, and an officer's verdict on them.

import { get, may, personPath } from "../api.js";
import { h } from "../dom.js";
import { confidenceText, crop, followedState, personId, personLink, picture, ruleName, toast } from "../parts.js";
import { fullMoment, moment, score, t } from "../words.js";
import * as correct from "./corrections.js";

/** Several rules can rest on one link, which is then shown once, with the least sure of them. */
function byLink(checks) {
  const links = new Map();
  for (const check of checks.toSorted((one, other) => one.confidence - other.confidence)) {
    const key = check.sightings.join();
    links.set(key, [...(links.get(key) ?? []), check]);
  }
  return [...links.values()];
}

/** `own` is a list's row, or a person's record. `read` gives their record. */
function cards(own, read, reload, heading) {
  return byLink(own.to_check).map((checks) => {
    const [check] = checks;
    const face = (id, side) => picture(crop(id, t("visit.alt", { time: fullMoment(check.seen[side]) })), fullMoment(check.seen[side]));
    const settle = (word, act) => h("button", { onclick: () => verdict(read, check, reload, act) }, t(word));
    return h(
      "li.check",
      h("div.side-by-side", check.sightings.map(face)),
      h(
        "div",
        heading?.(),
        h("p", h("strong.unchecked", confidenceText(check))),
        checks.map(({ rule, at }) => h("p", t("check.wouldMeet", { rule: ruleName(rule), time: moment(at) }))),
        h("small", t("check.score", { score: score(check.score) })),
        may("officer") && h("div.buttons", settle("check.same", correct.samePerson), settle("check.two", correct.twoPeople)),
      ),
    );
  });
}

/** The verdict is on the person as they are now. If the rule is no longer in doubt, their page shows why. */
async function verdict(read, shown, reload, act) {
  try {
    const record = await read();
    const check = record.to_check.find(({ rule }) => rule === shown.rule);
    if (check) return act(record, check, reload);
    toast(t("check.settled"));
    location.hash = personLink(record.person);
  } catch (failure) {
    toast(failure.message);
    reload();
  }
}

export function checkList(people, reload) {
  const heading = (own) => () => h("p.identity", h("a", { href: personLink(own.person) }, personId(own.person)), followedState(own));
  return h("ul.checks", people.map((own) => cards(own, () => get(personPath(own.person)), reload, heading(own))));
}

export function checkCard(record, reload) {
  return record.to_check.length > 0 && h(
    "section.card.to-check",
    h("div.heading", h("h2", t("check.title")), h("p.quiet", t("check.hint"))),
    h("ul.checks", cards(record, () => record, reload)),
  );
}
