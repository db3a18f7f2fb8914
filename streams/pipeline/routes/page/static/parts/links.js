// Links to the answers of `why`, and to a node.

import { el } from "../dom.js";

/** `kind` is "pod", "gang" or "quota". */
export function whyLink(address, kind, name, words = name) {
  return el("a", { href: address.to("why", { [kind]: name }) }, words);
}

export function nodeLink(address, name) {
  return el("a", { href: address.to("nodes", { node: name }) }, name);
}
