// Following faces from look to look by their place, to know who has had their turn. It recognises nobody.

import { area, overlap } from "./yunet.js";

const SAME_PLACE = 0.3;
// Both must pass, so that neither a hand across the face nor one slow look makes a newcomer of somebody.
const GONE_AFTER_MS = 1500;
const GONE_AFTER_LOOKS = 4;

/** The share of the larger box that lies inside the other. So somebody who stood behind is not in the same place. */
const nearness = (one, other) => (overlap(one, other) * Math.min(area(one), area(other))) / Math.max(area(one), area(other));

const newcomer = () => ({ hasPassed: false, refusals: 0, waitsUntil: 0 });

export class Visitors {
  #known = [];

  /** Takes one look's faces, the largest first, and gives the visitor with the largest, or undefined. */
  update(faces, now) {
    const unseen = new Set(this.#known);
    const seen = faces.map((face) => {
      const byPlace = [...unseen].sort((one, other) => nearness(other.face, face) - nearness(one.face, face));
      const visitor = byPlace.find((own) => nearness(own.face, face) > SAME_PLACE) ?? newcomer();
      unseen.delete(visitor);
      return Object.assign(visitor, { face, seen: now, missed: 0 });
    });
    for (const visitor of unseen) visitor.missed += 1;
    const mayReturn = ({ seen: last, missed }) => now - last < GONE_AFTER_MS || missed < GONE_AFTER_LOOKS;
    this.#known = [...seen, ...[...unseen].filter(mayReturn)];
    return seen[0];
  }

  has(visitor) {
    return this.#known.includes(visitor);
  }
}
