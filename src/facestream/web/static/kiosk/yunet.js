// Reading the outputs of YuNet, as `vision/yunet.py` and `vision/detection.py` do on the server.

// YuNet answers on three grids, whose cells have these sides in pixels.
const STRIDES = [8, 16, 32];
const LEAST_SCORE = 0.5;
export const SAME_FACE_OVERLAP = 0.6;

export const area = (box) => box.width * box.height;

/** The share of the smaller box that lies inside the other. */
export function overlap(one, other) {
  const across = Math.min(one.x + one.width, other.x + other.width) - Math.max(one.x, other.x);
  const down = Math.min(one.y + one.height, other.y + other.height) - Math.max(one.y, other.y);
  return (Math.max(across, 0) * Math.max(down, 0)) / Math.min(area(one), area(other));
}

/**
 * Gives one `{x, y, width, height, landmarks, score}` for each face, in the frame's pixels.
 * The network saw a picture `width` wide, which began at `corner` of the frame, and whose pixels were `pixel` of the frame's.
 */
export function readFaces(outputs, width, corner, pixel) {
  const candidates = STRIDES.flatMap((stride) => onGrid(outputs, stride, width, corner, pixel));
  const groups = [];
  for (const candidate of candidates.sort((one, other) => other.score - one.score)) {
    const sameFace = groups.find(([surest]) => overlap(surest, candidate) > SAME_FACE_OVERLAP);
    if (sameFace) sameFace.push(candidate);
    else groups.push([candidate]);
  }
  return groups.map(merged);
}

function onGrid(outputs, stride, width, corner, pixel) {
  const [classes, objects, boxes, points] = ["cls", "obj", "bbox", "kps"].map((name) => outputs[`${name}_${stride}`].data);
  const columns = width / stride;
  const side = stride * pixel;
  const found = [];
  for (let cell = 0; cell < classes.length; cell++) {
    const score = Math.sqrt(classes[cell] * objects[cell]);
    if (!(score > LEAST_SCORE)) continue;
    // In cells: a box is its centre's offset from the cell, then the logarithms of its sides.
    const pointAt = (values, index) => ({
      x: corner.x + ((cell % columns) + values[index]) * side,
      y: corner.y + (Math.floor(cell / columns) + values[index + 1]) * side,
    });
    const centre = pointAt(boxes, 4 * cell);
    const size = { width: Math.exp(boxes[4 * cell + 2]) * side, height: Math.exp(boxes[4 * cell + 3]) * side };
    const landmarks = [0, 1, 2, 3, 4].map((point) => pointAt(points, 10 * cell + 2 * point));
    found.push({ x: centre.x - size.width / 2, y: centre.y - size.height / 2, ...size, landmarks, score });
  }
  return found;
}

/** The surest box, with the mean of all the landmarks. */
function merged(group) {
  const mean = (point, axis) => group.reduce((sum, { landmarks }) => sum + landmarks[point][axis], 0) / group.length;
  return { ...group[0], landmarks: group[0].landmarks.map((_, point) => ({ x: mean(point, "x"), y: mean(point, "y") })) };
}
