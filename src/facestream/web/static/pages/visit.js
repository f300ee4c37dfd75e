// One visit's crop and facts, for the person's page and the printed record.

import { h } from "../dom.js";
import { badge, crop } from "../parts.js";
import { clock, offset, score, t, weekDay } from "../words.js";

function linkOf({ link }) {
  const key = { new: "link.new", split: "link.split", merged: "link.merged" }[link.reason] ?? "link.match";
  return t(key, { score: score(link.score), threshold: score(link.threshold) });
}

export function sources(visits) {
  const line = (visit) => h("li", `${weekDay(visit.start)} ${clock(visit.start)} · ${t("visit.source", { file: visit.file, offset: offset(visit.offset) })}`);
  const filmed = visits.filter((visit) => visit.file);
  return filmed.length > 0 && h("details.sources", h("summary", t("visit.sources")), h("ul", filmed.map(line)));
}

export function visitFigure(visit, loading) {
  return h(
    "figure.visit",
    { class: [visit.least_certain && "doubt", !visit.in_window && "outside"].filter(Boolean).join(" ") },
    crop(visit.crop, t("visit.alt", { time: `${weekDay(visit.start)} ${clock(visit.start)}` }), loading),
    visit.least_certain && badge("doubt", t("visit.leastCertain")),
    h(
      "figcaption",
      h("time", { datetime: visit.start }, h("strong", weekDay(visit.start)), ` ${clock(visit.start)}`),
      h("span.clipped", { title: visit.cameras.join(", ") }, visit.cameras.join(", ")),
      h("span.link", linkOf(visit)),
      !visit.in_window && h("span.quiet", t(visit.held ? "visit.held" : "visit.outside")),
    ),
  );
}
