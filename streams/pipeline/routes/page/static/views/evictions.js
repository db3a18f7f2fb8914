// The latest evictions.

import { el } from "../dom.js";
import { card, empty, heading, inNamespace, namespaceFilter } from "../parts/card.js";
import { nodeLink, whyLink } from "../parts/links.js";
import { PAGE_ROWS, pager, table } from "../parts/table.js";
import { age, keyOf, number } from "../words.js";

export const title = "Evictions";
export const isInMenu = true;
export const readsWith = ["offset"];

export function read(routes, address) {
  return routes.page("evictions", { limit: PAGE_ROWS, offset: address.offset });
}

export function draw(page, { address }) {
  const more = [
    ["Node", "name", (each) => nodeLink(address, each.node)],
    ["To", "name", (each) => (each.to ? nodeLink(address, each.to) : "–")],
    ["Message", "wide", (each) => each.message],
  ];
  return [
    heading(title, `the latest ${number(page.total)}${inNamespace(address)}`, namespaceFilter(address)),
    card("Newest first", pager(address, page.total), evictionTable(page, address, more)),
  ];
}

export function evictionTable({ items, now, total }, address, moreColumns = []) {
  if (total === 0) return empty(`No pod${inNamespace(address)} was evicted since this worker took the cluster over.`);
  const link = (pod) => whyLink(address, "pod", keyOf(pod));
  const columns = [
    ["Ago", "number", (each) => el("time", { title: each.time }, age(each.time, now))],
    ["Evicted", "name", (each) => link(each.pod)],
    // A pod that is moved, or whose gang is short, makes room for nobody.
    ["For", "name", (each) => (keyOf(each.for) === keyOf(each.pod) ? "–" : link(each.for))],
    ["Reason", "", (each) => each.reason],
  ];
  return table([...columns, ...moreColumns], items, (each) => each.id);
}
