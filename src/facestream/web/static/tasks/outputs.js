// A finished node's files: played or shown where a browser can, and always offered for download.

import { fill, h } from "../dom.js";
import { t } from "../words.js";
import { bytesOf, nodePath, outputPath, size } from "./common.js";

const IMAGES_AT_ONCE = 12, MOST_FILES_LISTED = 6, MOST_TEXT_BYTES = 50_000;
const IMAGE = /\.(jpe?g|png|gif|webp|avif)$/i;
const HLS = "application/vnd.apple.mpegurl";

const withSuffix = (outputs, suffixes) => outputs.filter(({ path }) => suffixes.test(path));
const fileName = ({ path }) => path.split("/").at(-1);

/** What there is to see or hear of a node. `controls` says whether a player has its own. */
export function outputView(job, name, controls = true) {
  const { kind, outputs } = job.nodes[name];
  if (kind === "video" || kind === "audio") return outputs.length > 0 && player(kind, outputPath(job, outputs[0]), name, controls);
  if (kind === "stream") {
    const [playlist] = withSuffix(outputs, /\.m3u8$/);
    const canPlay = playlist && h("video").canPlayType(HLS);
    return canPlay ? player("video", outputPath(job, playlist), name, controls) : h("p.notice", t("jobs.cannotPlay"));
  }
  const images = withSuffix(outputs, IMAGE);
  if (images.length) return gallery(job, images);
  const [cues] = withSuffix(outputs, /\.(vtt|srt)$/i);
  if (cues) return textView(job, cues, (content) => cueList(content) || (kind === "subtitles" && h("p.quiet", t("jobs.noCues"))));
  const [text] = withSuffix(outputs, /\.(json|csv|txt)$/i);
  return text && h("details", h("summary", t("jobs.showFile", { name: fileName(text) })), textView(job, text, (content) => h("pre", content)));
}

export function downloads(job, name) {
  const state = job.nodes[name];
  const { outputs } = state;
  const link = (href, text, bytes) => h("a.button", { href, download: true }, h("span.clipped", `↓ ${text}`), h("small", size(bytes)));
  const single = (output) => link(`${outputPath(job, output)}?download=true`, fileName(output), output.bytes);
  // One of many pictures is saved from the gallery, and a stream's files are of no use apart.
  const isListed = ({ path }) => outputs.length === 1 || (!IMAGE.test(path) && state.kind !== "stream");
  const listed = outputs.filter(isListed).slice(0, MOST_FILES_LISTED);
  const whole = outputs.length > 1 && link(`${nodePath(job, name)}/zip`, t("jobs.zip", { n: outputs.length }), bytesOf(state));
  return outputs.length > 0 && h("div.buttons.downloads", whole, listed.map(single));
}

function player(tag, src, name, controls) {
  const onerror = ({ target }) => target.replaceWith(h("p.notice", t("jobs.cannotPlay")));
  return h(`${tag}.player`, { src, controls, playsinline: true, preload: "metadata", "aria-label": name, onerror });
}

function gallery(job, images) {
  const picture = (image) => {
    const src = outputPath(job, image);
    return h("a", { href: src, target: "_blank" }, h("img", { src, alt: fileName(image), title: fileName(image), loading: "lazy" }));
  };
  const shown = h("div.gallery", { class: images.length === 1 && "single" }, images.slice(0, IMAGES_AT_ONCE).map(picture));
  function showAll({ target }) {
    shown.append(...images.slice(IMAGES_AT_ONCE).map(picture));
    shown.children[IMAGES_AT_ONCE].focus();
    target.remove();
  }
  return [shown, images.length > IMAGES_AT_ONCE && h("button.plain", { onclick: showAll }, t("jobs.allImages", { n: images.length }))];
}

/** The beginning of a text file, as `render` shows it. */
function textView(job, output, render) {
  const view = h("div.text-output", { tabindex: 0, role: "group", "aria-label": fileName(output) });
  const isLong = output.bytes > MOST_TEXT_BYTES;
  async function read() {
    const reply = await fetch(outputPath(job, output), { headers: isLong ? { Range: `bytes=0-${MOST_TEXT_BYTES - 1}` } : {} });
    if (!reply.ok) throw new Error(reply.statusText);
    fill(view, render(await reply.text()), isLong && h("p.quiet", t("jobs.textCut")));
  }
  read().catch(() => fill(view, h("p.failed", t("jobs.textUnread"))));
  return view;
}

/** For WebVTT and SRT alike. */
function cueList(content) {
  const cues = [...content.replaceAll("\r", "").matchAll(/^([\d:.,]+) --> .*\n((?:.+\n?)*)/gm)];
  // The browser's own parser undoes WebVTT's escapes. Only the text is taken of what it makes.
  const plain = (text) => (content.startsWith("WEBVTT") ? new VTTCue(0, 0, text).getCueAsHTML().textContent : text);
  const line = ([, start, text]) => h("li", h("span.time.quiet", start), h("span", plain(text.trim())));
  return cues.length > 0 && h("ol.cues", cues.map(line));
}
