// Tables, and the links between their pages.

import { el } from "../dom.js";
import { number } from "../words.js";

export const PAGE_ROWS = 50;

/** Each column is its title, its class, and a function from an item to what its cell holds. */
export function table(columns, items, keyOf) {
  const head = columns.map(([title, style]) => el("th", { scope: "col", class: style }, title));
  const row = (item) =>
    el(
      "tr",
      { "data-key": keyOf(item) },
      columns.map(([, style, cell]) => el("td", { class: style }, cell(item))),
    );
  return el("div.scroll", {}, el("table", {}, el("thead", {}, el("tr", {}, head)), el("tbody", {}, items.map(row))));
}

export function pageOf(items, address) {
  return items.slice(address.offset, address.offset + PAGE_ROWS);
}

export function pager(address, total) {
  const { offset } = address;
  const end = Math.min(offset + PAGE_ROWS, total);
  if (offset === 0 && end === total) return null;
  const last = Math.max(0, Math.ceil(total / PAGE_ROWS) - 1) * PAGE_ROWS;
  const link = (words, isOpen, to) =>
    el("a", { href: isOpen && address.with({ offset: to }), "data-key": words }, words);
  return el(
    "nav.pager",
    { "aria-label": "Pages" },
    el(
      "span.quiet",
      {},
      offset < total ? `${number(offset + 1)}–${number(end)} of ${number(total)}` : "The list ends before here",
    ),
    link("First", offset > 0, 0),
    link("Previous", offset > 0, Math.min(Math.max(0, offset - PAGE_ROWS), last)),
    link("Next", end < total, end),
    link("Last", end < total, last),
  );
}
