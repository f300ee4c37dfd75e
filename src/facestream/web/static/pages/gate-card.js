// A person's documents, on their page.

import { get, may, personPath } from "../api.js";
import { fill, h } from "../dom.js";
import { loading } from "../parts.js";
import { fullMoment, t } from "../words.js";

export function gateCard(record) {
  if (!may("officer")) return false;
  const body = h("div", loading());
  const line = (own) => h("li", h("span", `${own.document} ${own.name}`), h("small", `${own.gate} · ${fullMoment(own.time)}`));
  get(`${personPath(record.person)}/gate-records`).then(
    ({ records }) => fill(body, h("ul.rows", records.map(line))),
    (failure) => fill(body, h("p.problem", failure.message)),
  );
  return h("section.card", h("h2", t("nav.gates")), body);
}
