// One attempt at the door: guide somebody into place, film their answer to a challenge, and say what the door did.

import { Film } from "./filming.js";
import { guidance } from "./placing.js";
import { show, showProgress } from "./screen.js";
import * as server from "./server.js";
import { Trouble, sleep } from "./trouble.js";

const LOOKS_IN_PLACE = 3;
// Advice that changed with every look could not be read.
const LOOKS_TO_ADVISE = 2;
const RESULT_MS = 3000;
// Somebody who only stands there must not be sent again and again, until the door pauses for everyone.
const MOST_REFUSALS = 2;

export async function attempt(watcher, door) {
  const visitor = await waitUntilInPlace(watcher, door);
  const asked = await watcher.during(server.challenge());
  makeWait(visitor, asked.wait_seconds);
  if (!asked.challenge) return;
  const told = await answer(watcher, visitor, asked);
  if (!told) return;
  if (told.outcome === "fault") throw new Trouble("outOfOrder");
  show(told.outcome);
  await watcher.during(sleep(RESULT_MS));
}

/** Sends frames until the server has decided. Gives what it said, or null if the visitor has left. */
async function answer(watcher, visitor, { challenge, prompt }) {
  const film = new Film(watcher, visitor, prompt);
  try {
    while (true) {
      const jpegs = await film.next();
      if (!jpegs) return null;
      // Noted as the reply comes, even if the camera fails meanwhile.
      const reply = server.answer(challenge, jpegs).then((told) => note(visitor, told));
      const told = await watcher.during(reply, () => film.look());
      if (told.outcome !== "more") return told;
    }
  } finally {
    film.stop();
    showProgress(0);
  }
}

function note(visitor, told) {
  if (told.outcome === "opened") visitor.hasPassed = true;
  if (told.outcome === "refused") visitor.refusals += 1;
  makeWait(visitor, told.wait_seconds);
  return told;
}

/** A pause may be one person's alone, so it ends here when they leave. The server keeps to it whatever the page does. */
function makeWait(visitor, seconds) {
  visitor.waitsUntil = performance.now() + 1000 * seconds;
}

const secondsToWait = (visitor) => Math.max(Math.ceil((visitor.waitsUntil - performance.now()) / 1000), 0);

/** Nothing is sent meanwhile. Gives the visitor. */
async function waitUntilInPlace(watcher, door) {
  let last = {};
  while (true) {
    const visitor = await watcher.look();
    const state = stateOf(visitor, watcher, door);
    const isSame = state === last.state && visitor === last.visitor;
    last = { state, visitor, looks: isSame ? last.looks + 1 : 1 };
    if (last.looks >= LOOKS_TO_ADVISE) show(state, state === "wait" ? secondsToWait(visitor) : 0);
    if (state === "holdStill" && last.looks >= LOOKS_IN_PLACE) return visitor;
  }
}

function stateOf(visitor, watcher, door) {
  const advice = guidance(watcher.faces, watcher.camera.frame, door.smallest_face);
  if (advice === "idle") return advice;
  if (visitor.hasPassed) return "passed";
  if (secondsToWait(visitor)) return "wait";
  if (visitor.refusals >= MOST_REFUSALS) return "stepAway";
  return advice ?? "holdStill";
}
