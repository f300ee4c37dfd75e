// The tablet's front camera, and the frame that was last taken from it.

import { Trouble } from "./trouble.js";

const LONGEST_SIDE = 1280;
const JPEG_QUALITY = 0.92;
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
    const { videoWidth, videoHeight } = this.#video;
    const scale = Math.min(LONGEST_SIDE / Math.max(videoWidth, videoHeight), 1);
    resize(this.frame, Math.round(videoWidth * scale), Math.round(videoHeight * scale));
    this.frame.getContext("2d").drawImage(this.#video, 0, 0, this.frame.width, this.frame.height);
  }

  /** Gives a promise of the last frame as it is now. */
  jpeg() {
    return new Promise((resolve) => this.frame.toBlob(resolve, "image/jpeg", JPEG_QUALITY));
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
