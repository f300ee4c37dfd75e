// Everything that the page says to the server. Only `answer` carries a picture.

import { Trouble } from "./trouble.js";

const PATIENCE_MS = 8000;
const ANSWER_PATIENCE_MS = 20_000;

async function call(method, path, body, patience = PATIENCE_MS) {
  let reply;
  let content;
  try {
    reply = await fetch(`/kiosk/${path}`, { method, body, signal: AbortSignal.timeout(patience) });
    // A proxy's page for a server that is down is not JSON.
    content = await reply.json();
  } catch {
    throw new Trouble("noConnection");
  }
  if (content.code === "not_paired") await reload();
  if (!reply.ok) throw new Trouble("outOfOrder");
  return content;
}

/** Call it only when the server has just answered: a browser's own error page might stay for good. */
export function reload() {
  location.replace("/kiosk");
  return new Promise((_, reject) => setTimeout(reject, ANSWER_PATIENCE_MS, new Trouble("noConnection")));
}

/** Gives the door's settings. After an upgrade of the server, it loads the new page. */
export async function status() {
  const door = await call("GET", "status");
  if (door.release !== document.documentElement.dataset.release) await reload();
  return door;
}

export const challenge = () => call("POST", "challenges");

export function answer(id, jpegs) {
  const form = new FormData();
  for (const jpeg of jpegs) form.append("frames", jpeg, "frame.jpg");
  return call("POST", `challenges/${encodeURIComponent(id)}`, form, ANSWER_PATIENCE_MS);
}
