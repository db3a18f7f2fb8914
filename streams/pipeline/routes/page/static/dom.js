// Makes elements and brings the document up to date. A string only ever becomes a text node, and never markup.

const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Spells out control characters, such as those that reverse the direction of writing. */
export function printable(text) {
  return String(text).replace(UNPRINTABLE, (each) => `\\u${each.codePointAt(0).toString(16).padStart(4, "0")}`);
}

/** `tag` may end in classes, as in "span.badge". An attribute or child that is null or false is left out. */
export function el(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length) element.className = classes.join(" ");
  for (const [attribute, value] of Object.entries(attributes)) {
    if (isGiven(value)) setAttribute(element, attribute, attribute === "title" ? printable(value) : value);
  }
  for (const child of children.flat(Infinity).filter(isGiven)) {
    element.append(child instanceof Node ? child : printable(child));
  }
  return element;
}

/**
 * Gives `parent` these children, and changes only what differs. So a refresh keeps the focus, the selection and what
 * is being typed. An element with `data-key` is matched by that, and any other by its place.
 */
export function update(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, el("div", {}, children));
  if (focused !== document.activeElement) {
    (focused.isConnected ? focused : document.getElementById(focused.id))?.focus({ preventScroll: true });
  }
}

function isGiven(value) {
  return value !== null && value !== undefined && value !== false;
}

function setAttribute(element, name, value) {
  // The content security policy refuses a style as an attribute.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value === true ? "" : value);
}

function identityOf(node) {
  return `${node.nodeName} ${node.dataset?.key ?? ""}`;
}

function patchChildren(parent, model) {
  const unused = Map.groupBy([...parent.childNodes].reverse(), identityOf);
  const wanted = [...model.childNodes].map((fresh) => {
    const old = unused.get(identityOf(fresh))?.pop();
    return old ? patch(old, fresh) : fresh;
  });
  for (const node of [...unused.values()].flat()) node.remove();
  let place = parent.firstChild;
  for (const node of wanted) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return old;
  if (old instanceof Text) {
    old.data = fresh.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  }
  patchChildren(old, fresh);
  return old;
}
