// Where a face is, and how far it has followed a prompt. This only guides the person: the server measures for itself.

// The server measures a face a little differently, and must not find it too small.
const SIZE_MARGIN = 1.1;
// Somebody smaller than this share of the smallest face is only passing by.
const NOTICED_SHARE = 0.6;
// Of the frame's shorter side. There must be room to come closer.
const LARGEST_SHARE = 0.6;
// Of the frame's width, on each side of its middle.
const MOST_OFF_CENTRE = 0.3;
// With another face of this share of its size, the server could not tell whose turn it is.
const RIVAL_SHARE = 0.75;
const MOST_TURN = 0.25;
// Both are a little more than the server asks for.
const FULL_TURN = 0.22;
const FULL_GROWTH = 0.25;

const sizeOf = (face) => Math.sqrt(face.width * face.height);

/** How far the nose lies to the person's own left of the eyes and the mouth, in eye distances. */
export function turnOf({ landmarks }) {
  const [leftEye, rightEye, nose, leftLip, rightLip] = landmarks;
  const across = (axis) => rightEye[axis] - leftEye[axis];
  const offset = (axis) => nose[axis] - (leftEye[axis] + rightEye[axis] + leftLip[axis] + rightLip[axis]) / 4;
  return (offset("x") * across("x") + offset("y") * across("y")) / (across("x") ** 2 + across("y") ** 2);
}

/** Gives the state that tells the nearest person what to do, or null if the face is in place. */
export function guidance([face, next], frame, smallestFace) {
  if (!face || face.width < NOTICED_SHARE * smallestFace) return "idle";
  if (next && sizeOf(next) > RIVAL_SHARE * sizeOf(face)) return "twoFaces";
  if (face.height > LARGEST_SHARE * Math.min(frame.width, frame.height)) return "tooNear";
  const isWhole = face.x >= 0 && face.y >= 0 && face.x + face.width <= frame.width && face.y + face.height <= frame.height;
  const offCentre = Math.abs((face.x + face.width / 2) / frame.width - 0.5);
  if (!isWhole || offCentre > MOST_OFF_CENTRE) return "offCentre";
  if (face.width < SIZE_MARGIN * smallestFace) return "tooFar";
  if (Math.abs(turnOf(face)) > MOST_TURN) return "turned";
  return null;
}

/** From 0 for the face as it was at the start, to 1 or more when it has done what the prompt asks. */
export function progress(prompt, start, face) {
  if (prompt === "closer") return (sizeOf(face) / sizeOf(start) - 1) / FULL_GROWTH;
  const toTheLeft = (turnOf(face) - turnOf(start)) / FULL_TURN;
  return prompt === "left" ? toTheLeft : -toTheLeft;
}
