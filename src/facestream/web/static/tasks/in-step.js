// One set of controls for two players, which it keeps at the same moment.

import { fill, h } from "../dom.js";
import { field, select } from "../parts.js";
import { t, timecode } from "../words.js";

// A smaller lag is made up by speed, since a jump would be seen.
const MOST_LAG_SECONDS = 0.3, MOST_HURRY = 0.2;

export function inStep(players) {
  const lengthOf = (player) => (Number.isFinite(player.duration) ? player.duration : 0);
  const leader = () => players.reduce((longest, player) => (lengthOf(player) > lengthOf(longest) ? player : longest));
  const toggle = h("button.primary", { onclick: () => (leader().paused ? play() : pause()) }, t("compare.play"));
  const slider = h("input", { type: "range", min: 0, max: 0, step: 0.04, value: 0, "aria-label": t("compare.position"), oninput: () => seek(slider.valueAsNumber) });
  const time = h("span.time.quiet", timecode(0));
  const sides = [[0, t("compare.left")], [1, t("compare.right")], [-1, t("compare.silent")]];
  const sound = select("sound", sides, 0, { onchange: chooseSound });

  function chooseSound() {
    players.forEach((player, side) => (player.muted = side !== Number(sound.value)));
  }

  function seek(seconds) {
    for (const player of players) player.currentTime = seconds;
  }

  function play() {
    seek(leader().ended ? 0 : leader().currentTime);
    // A pause that comes first rejects the promise, and a player that fails says so itself.
    for (const player of players) if (player.currentTime < lengthOf(player)) player.play().catch(() => {});
  }

  function pause() {
    for (const player of players) player.pause();
    seek(leader().currentTime);
  }

  function keepUp(follower, seconds) {
    const lag = seconds - follower.currentTime;
    if (follower.seeking || seconds >= lengthOf(follower)) return;
    if (Math.abs(lag) > MOST_LAG_SECONDS) follower.currentTime = seconds;
    else follower.playbackRate = 1 + Math.min(Math.max(lag, -MOST_HURRY), MOST_HURRY);
    if (follower.paused) follower.play().catch(() => {});
  }

  function show() {
    const first = leader();
    slider.max = lengthOf(first);
    slider.value = first.currentTime;
    slider.ariaValueText = time.textContent = timecode(first.currentTime);
    const verb = t(first.paused ? "compare.play" : "compare.pause");
    if (toggle.textContent !== verb) fill(toggle, verb);
    if (!first.paused) keepUp(players.find((player) => player !== first), first.currentTime);
  }

  for (const player of players) for (const event of ["durationchange", "timeupdate", "play", "pause"]) player.addEventListener(event, show);
  chooseSound();
  return h("div.card.in-step", toggle, slider, time, field(t("compare.sound"), sound));
}
