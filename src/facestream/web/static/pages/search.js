import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { empty, heading, loading, personLink } from "../parts.js";
import { photoForm, photoLimits, photoPicker } from "../photo.js";
import { score, t } from "../words.js";
import { matchCard } from "./matches.js";

export async function searchPage({ memory }) {
  const results = h("div", { "aria-live": "polite" }, empty(t("search.start"), `${t("search.startAdvice")} ${photoLimits()}`));

  async function search(photo, outline) {
    memory.photo = photo;
    fill(results, loading());
    let shown;
    try {
      const found = await call("POST", "/api/search", photoForm([["photo", photo]]));
      outline(found.box);
      shown = describe(found);
    } catch (failure) {
      shown = empty(t("search.refused"), failure.message);
    }
    if (photo === memory.photo) fill(results, shown);
  }

  return [
    heading(t("search.title"), h("p.quiet", t("search.hint"))),
    // After Back it is searched for again, since people may have been marked or erased meanwhile.
    h("div.beside", photoPicker(t("photo.choose"), search, memory.photo), results),
  ];
}

function describe({ matches, threshold, faces }) {
  const needed = { threshold: score(threshold) };
  const card = (match) => matchCard(match, h("a.button", { href: personLink(match.person) }, t("open")));
  return [
    faces > 1 && h("p.notice", t("search.severalFaces", { n: faces })),
    matches.length
      ? h("section.card", h("h2", t("search.found", { n: matches.length })), h("p.quiet", t("search.needs", needed)), h("ul.matches", matches.map(card)))
      : empty(t("search.nobody"), t("search.nobodyAdvice", needed)),
  ];
}
