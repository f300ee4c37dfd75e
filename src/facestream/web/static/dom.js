// Building elements. Text always goes in as a text node, so no name or note is ever read as markup.

/** `h("a.button.quiet", {href}, "text")`. Attributes are optional, and children that are false or null are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name === "class") element.className += ` ${value}`;
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Shows `items`, and keeps the elements of those that have not changed, with their pictures and the focus. */
export function reconcile(list, items, render) {
  const old = new Map([...list.children].map((child) => [child.shows, child]));
  const wanted = items.map((item) => {
    const shows = JSON.stringify(item);
    return old.get(shows) ?? Object.assign(render(item), { shows });
  });
  for (const child of [...list.children]) if (!wanted.includes(child)) child.remove();
  wanted.forEach((child, place) => {
    if (list.children[place] !== child) list.insertBefore(child, list.children[place] ?? null);
  });
}

/** Runs `task` soon after each call, but never twice at once, nor more often than every `pause` ms. */
export function paced(task, pause) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    while (again) {
      again = false;
      await Promise.allSettled([task(), new Promise((resolve) => setTimeout(resolve, pause))]);
    }
    running = false;
  };
}
