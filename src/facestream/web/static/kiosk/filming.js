// Filming the answer to a challenge. Frames are taken at a steady rate, however slowly the tablet finds faces.

import { progress } from "./placing.js";
import { show, showProgress } from "./screen.js";

// A second of them, so that the server sees the face before it moved.
const FRAMES_BEFORE_THE_MOVE = 15;
const BEGUN_SHARE = 0.4;
// Somebody who does not move is judged as they are.
const PATIENCE_MS = 5000;
const MOST_AT_ONCE = 10;

/** Call `stop` at the end. */
export class Film {
  #watcher;
  #visitor;
  #prompt;
  #start;
  #waitsUntil;
  #sinceLastLook = [];
  /** Those that may be sent, since the look after them showed the visitor as the nearest face. */
  #frames = [];

  constructor(watcher, visitor, prompt) {
    this.#watcher = watcher;
    this.#visitor = visitor;
    this.#prompt = prompt;
    this.#start = visitor.face;
    this.#waitsUntil = prompt ? performance.now() + PATIENCE_MS : 0;
    this.stop = watcher.camera.record((jpeg) => this.#sinceLastLook.push(jpeg));
    show(prompt ?? "checking");
  }

  /** Gives the next few JPEGs in order, or null if the visitor has left. The first wait for the move to begin. */
  async next() {
    while (this.#watcher.visitors.has(this.#visitor)) {
      if (this.#frames.length && !this.#isWaiting()) return Promise.all(this.#frames.splice(0, MOST_AT_ONCE));
      await this.look();
    }
    return null;
  }

  /** Sees who is there, and how far they have followed the prompt. */
  async look() {
    const frames = this.#sinceLastLook.splice(0);
    if ((await this.#watcher.look()) !== this.#visitor) return;
    this.#frames.push(...frames);
    if (!this.#prompt) return;
    if (this.#isWaiting()) this.#frames = this.#frames.slice(-FRAMES_BEFORE_THE_MOVE);
    const share = progress(this.#prompt, this.#start, this.#visitor.face);
    showProgress(share);
    if (share >= BEGUN_SHARE) this.#waitsUntil = 0;
  }

  #isWaiting() {
    return performance.now() < this.#waitsUntil;
  }
}
