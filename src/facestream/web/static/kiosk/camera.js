// The tablet's front camera, and the frame that was last taken from it.

import { Trouble } from "./trouble.js";

const LONGEST_SIDE = 960;
const JPEG_QUALITY = 0.92;
// The server expects 15 frames a second. This is every second frame of 30, even if one is shown a little early.
const SHORTEST_GAP_MS = 55;
const FROZEN_MS = 5000;
const WANTED = { facingMode: "user", width: { ideal: 1280 }, height: { ideal: 720 } };

export class Camera {
  /** A canvas with the last frame, not mirrored. */
  frame = document.createElement("canvas");
  #video;

  constructor(video) {
    this.#video = video;
  }

  /** Does nothing if it is open. Throws a Trouble that says why it cannot be. */
  async open() {
    if (this.#isLive()) return;
    this.close();
    if (!window.isSecureContext) throw new Trouble("notSecure");
    try {
      this.#video.srcObject = await navigator.mediaDevices.getUserMedia({ video: WANTED });
    } catch (error) {
      throw new Trouble(["NotAllowedError", "SecurityError"].includes(error.name) ? "noPermission" : "noCamera");
    }
    // If it does not play, `take` finds no frame.
    this.#video.play().catch(() => {});
  }

  close() {
    for (const track of this.#video.srcObject?.getTracks() ?? []) track.stop();
    this.#video.srcObject = null;
  }

  /** Waits for a new frame, and puts it in `frame`. A camera that is unplugged or frozen is closed, with a Trouble. */
  async take() {
    if (!(this.#isLive() && (await this.#nextFrame()))) {
      this.close();
      throw new Trouble("noCamera");
    }
    this.#draw(this.frame);
  }

  /** Hands `keep` a promise of a JPEG for each frame from now on, at a steady rate. Gives a function that stops it. */
  record(keep) {
    const canvas = document.createElement("canvas");
    let due = 0;
    let request;
    const onFrame = (now) => {
      request = this.#video.requestVideoFrameCallback(onFrame);
      if (now < due) return;
      due = now + SHORTEST_GAP_MS;
      this.#draw(canvas);
      keep(new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", JPEG_QUALITY)));
    };
    request = this.#video.requestVideoFrameCallback(onFrame);
    return () => this.#video.cancelVideoFrameCallback(request);
  }

  #draw(canvas) {
    const { videoWidth, videoHeight } = this.#video;
    const scale = Math.min(LONGEST_SIDE / Math.max(videoWidth, videoHeight), 1);
    resize(canvas, Math.round(videoWidth * scale), Math.round(videoHeight * scale));
    canvas.getContext("2d").drawImage(this.#video, 0, 0, canvas.width, canvas.height);
  }

  #isLive() {
    return this.#video.srcObject?.getVideoTracks()[0]?.readyState === "live";
  }

  /** Says whether one came in time. */
  #nextFrame() {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, FROZEN_MS, false);
      this.#video.requestVideoFrameCallback(() => {
        clearTimeout(timer);
        resolve(true);
      });
    });
  }
}

/** Setting a canvas's size allocates it again, even if the size is the same. */
export function resize(canvas, width, height) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}
