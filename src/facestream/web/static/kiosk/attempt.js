// One attempt at the door: guide somebody into place, film their answer to a challenge, and say what the door did.

import { film } from "./filming.js";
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
  if (!asked.challenge) return countDown(watcher, asked.wait_seconds);
  const jpegs = await film(watcher, visitor, asked).finally(() => showProgress(0));
  if (!jpegs) return;

  show("checking");
  // Noted as the reply comes, even if the camera fails meanwhile.
  const answering = server.answer(asked.challenge, jpegs).then((told) => {
    if (told.outcome === "opened") visitor.hasPassed = true;
    if (told.outcome === "refused") visitor.refusals += 1;
    return told;
  });
  const told = await watcher.during(answering);
  if (told.outcome === "fault") throw new Trouble("outOfOrder");
  show(told.outcome);
  await watcher.during(sleep(RESULT_MS));
  await countDown(watcher, told.wait_seconds - RESULT_MS / 1000);
}

/** Nothing is sent meanwhile. Gives the visitor. */
async function waitUntilInPlace(watcher, door) {
  let last = {};
  while (true) {
    const visitor = await watcher.look();
    const state = stateOf(visitor, watcher.camera.frame, door);
    const isSame = state === last.state && visitor === last.visitor;
    last = { state, visitor, looks: isSame ? last.looks + 1 : 1 };
    if (last.looks >= LOOKS_TO_ADVISE) show(state);
    if (state === "holdStill" && last.looks >= LOOKS_IN_PLACE) return visitor;
  }
}

function stateOf(visitor, frame, door) {
  const advice = guidance(visitor?.face, frame, door.smallest_face);
  if (advice === "idle") return advice;
  if (visitor.hasPassed) return "passed";
  if (visitor.refusals >= MOST_REFUSALS) return "stepAway";
  return advice ?? "holdStill";
}

async function countDown(watcher, seconds) {
  const end = performance.now() + 1000 * seconds;
  while (performance.now() < end) {
    show("wait", Math.ceil((end - performance.now()) / 1000));
    await watcher.look();
  }
}
