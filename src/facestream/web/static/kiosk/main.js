// The kiosk's page. It takes one attempt after another, and whatever goes wrong, it says so and tries again.

import { attempt } from "./attempt.js";
import { Camera } from "./camera.js";
import { Detector } from "./detector.js";
import { show, video } from "./screen.js";
import * as server from "./server.js";
import { Trouble, sleep } from "./trouble.js";
import { Watcher } from "./watcher.js";

const STATUS_PERIOD_MS = 5000;
const RETRY_MS = 3000;
const RELOAD_AFTER_MS = 15_000;

const camera = new Camera(video);
const door = {};
let watcher;
let wakeLock;

async function run() {
  let needsReload = false;
  while (true) {
    try {
      Object.assign(door, await server.status());
      if (needsReload) await server.reload();
      watcher ??= new Watcher(camera, await Detector.load());
      await camera.open();
      watcher.trouble = null;
      while (true) await attempt(watcher, door);
    } catch (error) {
      if (error instanceof Trouble) {
        show(error.state);
        await pause(RETRY_MS);
      } else {
        // A runtime that has failed once stays so, until the page is loaded again.
        console.error(error);
        needsReload = true;
        show("outOfOrder");
        await sleep(RELOAD_AFTER_MS);
      }
    }
  }
}

/** Keeps track of visitors if it can, so that the next in line is not taken for one who has passed. */
async function pause(milliseconds) {
  const over = sleep(milliseconds);
  if (watcher) {
    watcher.trouble = null;
    await watcher.during(over).catch(() => {});
  }
  await over;
}

/** With nobody there, nothing else would tell the page that it is unpaired or cut off. */
async function keepInTouch() {
  while (true) {
    // A browser drops the lock whenever the page is hidden, and may refuse it.
    if (wakeLock?.released !== false) navigator.wakeLock?.request().then((lock) => (wakeLock = lock), () => {});
    await sleep(STATUS_PERIOD_MS);
    try {
      Object.assign(door, await server.status());
    } catch (trouble) {
      if (watcher) watcher.trouble = trouble;
    }
  }
}

run();
keepInTouch();
