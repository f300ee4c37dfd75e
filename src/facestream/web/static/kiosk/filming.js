// Taking the few frames that answer a challenge. Each shows the visitor as the nearest face.

import { progress } from "./placing.js";
import { show, showProgress } from "./screen.js";

const FACING_FRAMES = 2;
const FEWEST_MOVING_FRAMES = 4;
const MOST_MOVING_FRAMES = 6;
const FRAMES_WITHOUT_PROMPT = 3;
const BEGUN_SHARE = 0.2;
// One noisy look must not end the move.
const LOOKS_AT_THE_END = 2;
// Of the challenge's time. The rest is for the upload.
const FILMING_SHARE = 0.7;

/** Gives the JPEGs in order, or null if the visitor has left. A move that is not made in time is sent as it is. */
export async function film(watcher, visitor, { prompt, seconds }) {
  const deadline = performance.now() + 1000 * seconds * FILMING_SHARE;

  async function nextShot() {
    while (performance.now() < deadline && watcher.visitors.has(visitor)) {
      if ((await watcher.look()) === visitor) return { face: visitor.face, jpeg: watcher.camera.jpeg() };
    }
    return null;
  }

  const facing = [];
  while (facing.length < (prompt ? FACING_FRAMES : FRAMES_WITHOUT_PROMPT)) {
    const shot = await nextShot();
    if (!shot) return null;
    facing.push(shot);
  }
  const moving = prompt ? await filmMove(prompt, facing.at(-1).face, nextShot) : [];
  if (!watcher.visitors.has(visitor) || (prompt && !moving.length)) return null;
  return Promise.all([...facing, ...moving].map((shot) => shot.jpeg));
}

async function filmMove(prompt, start, nextShot) {
  show(prompt);
  const shots = [];
  const isDone = () => shots.length >= FEWEST_MOVING_FRAMES && shots.slice(-LOOKS_AT_THE_END).every(({ share }) => share >= 1);
  while (!isDone()) {
    const shot = await nextShot();
    if (!shot) break;
    shot.share = progress(prompt, start, shot.face);
    showProgress(shot.share);
    shots.push(shot);
  }
  return thinned(shots);
}

/** Picks shots evenly through the move, up to its furthest. The server takes a jump between two for a swapped picture. */
function thinned(shots) {
  if (shots.length <= MOST_MOVING_FRAMES) return shots;
  const reached = shots.map(({ share }, place) => (place < MOST_MOVING_FRAMES - 1 ? -Infinity : Math.min(share, shots[place - 1].share)));
  const last = reached.lastIndexOf(Math.max(...reached));
  const begun = shots.slice(0, last).findLastIndex(({ share }) => share < BEGUN_SHARE);
  const first = Math.min(Math.max(begun, 0), last + 1 - MOST_MOVING_FRAMES);
  // The last two are neighbours, so that both show the move's end.
  const step = (last - 1 - first) / (MOST_MOVING_FRAMES - 2);
  const spread = Array.from({ length: MOST_MOVING_FRAMES - 1 }, (_, number) => shots[first + Math.round(number * step)]);
  return [...spread, shots[last]];
}
