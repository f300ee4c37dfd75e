// Prints what the official client hears, one JSON line each. It resumes as docs/api.md says to.
const { io } = require("socket.io-client");

let { url, headers, after, transports } = JSON.parse(process.argv[2]);
const socket = io(url, {
  extraHeaders: headers,
  auth: (send) => send({ after }),
  reconnectionDelay: 200,
  ...(transports && { transports }),
});
socket.on("events", (batch) => (after = batch.cursor));
for (const name of ["connect", "connect_error", "disconnect", "events"]) {
  socket.on(name, (value) => console.log(JSON.stringify([name, value instanceof Error ? value.message : value])));
}
