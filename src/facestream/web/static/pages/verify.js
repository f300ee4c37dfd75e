import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { empty, field, heading, loading, picture, select } from "../parts.js";
import { photoForm, photoPicker } from "../photo.js";
import { score, t } from "../words.js";

const ODDS = [100_000, 1_000_000];
// How the server's refusal ends, for each picture. The two can have one name.
const ENDINGS = { document: "(the document)", live: "(the live picture)" };

export async function verifyPage() {
  const photos = {};
  const result = h("div", { "aria-live": "polite" });
  const rate = select("rate", [["", t("verify.usual")], ...ODDS.map((n) => [String(1 / n), t("verify.odds", { n })])], "", { onchange: compare });
  const liveness = h("input", { type: "checkbox", onchange: chooseKind });
  const caution = h("p.notice");
  const livePicker = h("div");
  let turn = 0;

  /** Liveness takes a video in place of the live picture, so what was chosen before is dropped. */
  function chooseKind() {
    turn++;
    delete photos.live;
    fill(result, empty(t("verify.start"), t("verify.startAdvice")));
    fill(caution, liveness.checked ? t("liveness.limits") : t("verify.noLiveness"));
    fill(livePicker, liveness.checked ? videoPicker(chosen("live")) : photoPicker(t("verify.live"), chosen("live")));
  }

  function chosen(name) {
    return (file) => {
      photos[name] = file;
      compare();
    };
  }

  async function compare() {
    if (!photos.document || !photos.live) return;
    const own = ++turn;
    fill(result, loading());
    let shown;
    try {
      const form = photoForm(Object.entries(photos));
      if (rate.value) form.append("false_match_rate", rate.value);
      if (liveness.checked) form.append("liveness", "true");
      shown = describe(await call("POST", "/api/verify", form));
    } catch (failure) {
      const which = Object.keys(ENDINGS).find((name) => failure.detail?.endsWith(ENDINGS[name]));
      const prefix = which && `${t(`verify.${which}Face`)} (${photos[which].name}): `;
      shown = empty(t("verify.refused"), `${prefix ?? ""}${failure.message}`);
    }
    if (own === turn) fill(result, shown);
  }

  chooseKind();
  const choices = [field(t("verify.rate"), rate), h("p", h("label", liveness, " ", t("liveness.ask")))];
  return [
    heading(t("verify.title"), h("p.quiet", t("verify.hint"))),
    caution,
    h("div.thirds", photoPicker(t("verify.document"), chosen("document")), livePicker, h("div", result, choices)),
  ];
}

function videoPicker(chosen) {
  const name = h("div.preview");
  const input = h("input.unseen", { type: "file", accept: "video/*,.mkv", onchange: () => take(input.files[0]) });

  function take(file) {
    if (!file) return;
    fill(name, h("span.names", file.name));
    input.value = "";
    chosen(file);
  }

  const ondrop = (event) => (event.preventDefault(), take(event.dataTransfer.files[0]));
  const words = [h("strong", t("liveness.choose")), h("small", t("liveness.advice"))];
  return h("label.picker", { ondragover: (event) => event.preventDefault(), ondrop }, input, name, words);
}

function describe(found) {
  const face = (name) => picture(h("img.crop", { src: found[`${name}_crop`], alt: "" }), t(`verify.${name}Face`));
  const odds = Number((1 / found.false_match_rate).toPrecision(2));
  return h(
    "section.card.verdict",
    { class: found.match ? "same" : "other" },
    h("h2", found.live === false ? t("liveness.notLive") : t(found.match ? "verify.match" : "verify.noMatch")),
    found.reasons.map((reason) => h("small", t(`liveness.${reason}`))),
    h("div.pair", face("document"), face("live")),
    h("p", h("strong", t("link.match", { score: score(found.score), threshold: score(found.threshold) }))),
    h("small", t("verify.chance", { n: odds })),
    found.live_faces > 1 && h("p.notice", found.live === null ? t("verify.severalFaces", { n: found.live_faces }) : t("liveness.severalFaces")),
  );
}
