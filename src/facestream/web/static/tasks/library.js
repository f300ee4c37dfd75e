// Loading JointJS, which the server fetches and checks.

import { errorText } from "../api.js";
import { h } from "../dom.js";

/** Resolves to the library. After a failure, the next call tries again. */
export async function loadLibrary() {
  if (!window.joint) {
    await new Promise((resolve, reject) => {
      const onerror = () => reject(new Error(errorText("no_editor_library")));
      document.head.append(h("script", { src: "/editor/joint.min.js", onload: resolve, onerror }));
    });
  }
  return window.joint;
}
