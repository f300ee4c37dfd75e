/** Something that keeps the kiosk from working for now. `state` is what the screen then shows. */
export class Trouble extends Error {
  constructor(state) {
    super(state);
    this.state = state;
  }
}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
