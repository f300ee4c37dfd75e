// Looking through the camera, at a pace that lets a tablet stay cool.

import { markFace } from "./screen.js";
import { sleep } from "./trouble.js";
import { Visitors } from "./visitors.js";

const BUSY_PERIOD_MS = 100;
const IDLE_PERIOD_MS = 250;

export class Watcher {
  visitors = new Visitors();
  /** Those of the last look, the largest first. */
  faces = [];
  /** Once it is set, the next look throws it. */
  trouble = null;
  #detector;
  #nextLook = 0;

  constructor(camera, detector) {
    this.camera = camera;
    this.#detector = detector;
  }

  /** Takes the next frame, and gives the nearest visitor in it, or undefined. */
  async look() {
    await sleep(this.#nextLook - performance.now());
    if (this.trouble) throw this.trouble;
    const began = performance.now();
    await this.camera.take();
    this.faces = await this.#detector.faces(this.camera.frame);
    const nearest = this.visitors.update(this.faces, began);
    markFace(nearest?.face, this.camera.frame);
    this.#nextLook = began + (nearest ? BUSY_PERIOD_MS : IDLE_PERIOD_MS);
    return nearest;
  }

  /** Waits for a promise, and meanwhile keeps track of who stays and who leaves, by calling `look`. */
  async during(promise, look = () => this.look()) {
    let isSettled = false;
    Promise.allSettled([promise]).then(() => (isSettled = true));
    while (!isSettled) await look();
    return promise;
  }
}
