// How nodes and edges look in JointJS. Their colours are in tasks.css.

import { NODE_SIZE } from "./draft.js";

export const FILE_SIZE = { width: 92, height: 40 };
const XHTML = "http://www.w3.org/1999/xhtml";
const LABEL_WIDTH = 112;
// An edge ends in a level lane before its target, where its label can be taken for no other edge's.
const LANE_LENGTH = 140, LANE_HEIGHT = 36, LANE_END = 16, LEAST_BEND = 30;

/** `lane` counts from the target's middle, so it is 0 for the only edge into a node. */
function edgePath(from, to, lane) {
  const y = to.y + lane * LANE_HEIGHT;
  const x = to.x - Math.min(Math.max(to.x - from.x - 2 * LEAST_BEND + 10, LANE_END), LANE_LENGTH);
  const bend = Math.max(Math.abs(x - from.x) / 2, LEAST_BEND);
  const lastY = to.y + Math.tanh(lane) * (NODE_SIZE.height / 2 - 6);
  return `M ${from.x} ${from.y} C ${from.x + bend} ${from.y} ${x - bend} ${y} ${x} ${y} H ${to.x - LANE_END} L ${to.x} ${lastY}`;
}

export function shapesOf(joint) {
  // What a box says is HTML, which can shorten a long name in any script.
  const box = { tagName: "foreignObject", selector: "box", children: [{ tagName: "div", namespaceURI: XHTML, selector: "content" }] };
  const boxSize = { width: "calc(w)", height: "calc(h)" };
  const handle = { tagName: "circle", selector: "handle", className: "graph-handle" };
  const Node = joint.dia.Element.define(
    "tasks.Node",
    { z: 2, size: NODE_SIZE, attrs: { root: { tabindex: 0, role: "button" }, box: boxSize, handle: { cx: "calc(w)", cy: "calc(h/2)", r: 8, magnet: true } } },
    { markup: [box, handle] },
  );
  const File = joint.dia.Element.define("tasks.File", { z: 2, size: FILE_SIZE, attrs: { box: boxSize } }, { markup: [box] });

  /** `kind` is "file", "feeds" or "waits". */
  function edge(kind, label, lane = 0) {
    const line = { class: `graph-edge ${kind}`, stroke: null, targetMarker: { d: "M 9 -5 0 0 9 5 z", class: `graph-arrow ${kind}` } };
    const text = { text: label, fontSize: 12, lineHeight: 14, textWrap: { width: LABEL_WIDTH, height: null, maxLineCount: 2, ellipsis: true } };
    const labels = label ? [{ position: { distance: -(LANE_LENGTH + LANE_END) / 2 }, attrs: { text, rect: { x: "calc(x-3)", y: "calc(y-2)", width: "calc(w+6)", height: "calc(h+4)" } } }] : [];
    return new joint.shapes.standard.Link({ z: 1, lane, attrs: { line, wrapper: { strokeWidth: 20 } }, labels });
  }

  const paperOptions = {
    defaultLink: () => edge("feeds"),
    defaultAnchor: (view, _magnet, _reference, _options, end) => view.model.getBBox()[end === "source" ? "rightMiddle" : "leftMiddle"](),
    defaultConnectionPoint: { name: "anchor" },
    defaultConnector: (from, to, _route, _options, view) => edgePath(from, to, view.model.get("lane")),
    labelsLayer: true,
    highlighting: { connecting: { name: "addClass", options: { className: "is-target" } } },
  };
  // The page's policy blocks the style sheet that a paper would add. It is only for shapes that are scaled.
  const Paper = joint.dia.Paper.extend({ stylesheet: null });
  return { Node, File, edge, Paper, paperOptions };
}
