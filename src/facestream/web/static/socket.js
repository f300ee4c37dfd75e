// As much of a Socket.IO client as listening takes: one WebSocket, the default namespace, no acknowledgements.

import { get } from "./api.js";

const OPEN = "0", PING = "2", PONG = "3", CONNECT = "40", EVENT = "42";
const LONGEST_PAUSE = 5000;

/** It sends "events" with the batch in `detail`, "connected" and "disconnected". */
export const socket = new EventTarget();
let after;

/** Whatever happens after this has resolved is heard of, however long the socket takes to open. */
export async function startListening() {
  // If the server is away, the socket says so.
  after = await get("/api/events").then(({ cursor }) => cursor, () => undefined);
  listen();
}

function listen(pause = 250) {
  const scheme = location.protocol === "https:" ? "wss" : "ws";
  const wire = new WebSocket(`${scheme}://${location.host}/socket.io/?EIO=4&transport=websocket`);
  let patience = 10_000;
  let watchdog = setTimeout(lose, patience);

  // A cable that is pulled closes nothing, so silence counts as a lost connection too.
  function lose() {
    clearTimeout(watchdog);
    wire.onclose = wire.onmessage = null;
    wire.close();
    socket.dispatchEvent(new Event("disconnected"));
    setTimeout(listen, pause, Math.min(2 * pause, LONGEST_PAUSE));
  }

  wire.onclose = lose;
  wire.onmessage = ({ data }) => {
    if (data.startsWith(EVENT)) {
      const [, batch] = JSON.parse(data.slice(EVENT.length));
      after = batch.cursor;
      socket.dispatchEvent(new CustomEvent("events", { detail: batch }));
    } else if (data.startsWith(CONNECT)) {
      pause = 250;
      socket.dispatchEvent(new Event("connected"));
    } else if (data === PING) {
      wire.send(PONG);
    } else if (data.startsWith(OPEN)) {
      const { pingInterval, pingTimeout } = JSON.parse(data.slice(OPEN.length));
      patience = pingInterval + pingTimeout;
      wire.send(CONNECT + JSON.stringify({ after }));
    } else {
      return lose();
    }
    clearTimeout(watchdog);
    watchdog = setTimeout(lose, patience);
  };
}
