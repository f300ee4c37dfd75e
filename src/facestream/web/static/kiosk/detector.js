// Finding faces in the tablet: a cheap pass over the shrunken frame, then a close look at the largest faces.

import { resize } from "./camera.js";
import { SAME_FACE_OVERLAP, area, overlap, readFaces } from "./yunet.js";

const FILES = "/kiosk/files/";
// Of the shrunken frame. YuNet finds faces of 20 to 300 pixels.
const LONGEST_SIDE = 320;
const CLOSE_UP_SIDE = 128;
const CLOSE_UP_FACE = 80;
const MOST_CLOSE_LOOKS = 3;
// A print on a shirt, or a pattern on a wall, seldom scores this much up close.
const SURE_SCORE = 0.8;

export class Detector {
  #runtime;
  #network;
  #shrunken = document.createElement("canvas");
  #closeUp = document.createElement("canvas");

  static async load() {
    const detector = new Detector();
    const runtime = await import(`${FILES}ort.wasm.min.mjs`);
    // The network runs in a worker, so that the page misses no frame while it films.
    Object.assign(runtime.env.wasm, { wasmPaths: FILES, numThreads: 1, proxy: true });
    detector.#runtime = runtime;
    detector.#network = await runtime.InferenceSession.create(`${FILES}detector.onnx`);
    return detector;
  }

  /** Gives the largest few faces on a canvas, the largest first. */
  async faces(frame) {
    const pixel = Math.max(frame.width, frame.height, LONGEST_SIDE) / LONGEST_SIDE;
    const padded = (side) => 32 * Math.ceil(side / pixel / 32);
    resize(this.#shrunken, padded(frame.width), padded(frame.height));
    const rough = await this.#detect(frame, this.#shrunken, { x: 0, y: 0 }, pixel);
    const faces = [];
    for (const face of largestFirst(rough).slice(0, MOST_CLOSE_LOOKS)) faces.push(await this.#lookClosely(frame, face));
    return largestFirst(faces.filter(Boolean));
  }

  /** Detects a face again at the size that suits the network, for exact landmarks. */
  async #lookClosely(frame, rough) {
    const pixel = Math.max(rough.width, rough.height) / CLOSE_UP_FACE;
    const side = CLOSE_UP_SIDE * pixel;
    const corner = { x: rough.x + (rough.width - side) / 2, y: rough.y + (rough.height - side) / 2 };
    resize(this.#closeUp, CLOSE_UP_SIDE, CLOSE_UP_SIDE);
    const found = await this.#detect(frame, this.#closeUp, corner, pixel);
    return found.find((face) => face.score >= SURE_SCORE && overlap(face, rough) > SAME_FACE_OVERLAP);
  }

  /** Shows the network the part of the frame that begins at `corner`, shrunk `pixel` times onto `canvas`. */
  async #detect(frame, canvas, corner, pixel) {
    const { width, height } = canvas;
    const context = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
    context.fillRect(0, 0, width, height);
    context.imageSmoothingQuality = "medium";
    context.drawImage(frame, -corner.x / pixel, -corner.y / pixel, frame.width / pixel, frame.height / pixel);
    const bytes = new Uint8Array(context.getImageData(0, 0, width, height).data.buffer);
    const outputs = await this.#network.run({ rgba: new this.#runtime.Tensor("uint8", bytes, [1, height, width, 4]) });
    return readFaces(outputs, width, corner, pixel);
  }
}

const largestFirst = (faces) => faces.sort((one, other) => area(other) - area(one));
