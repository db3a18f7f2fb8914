// Headings, cards and other small pieces that views share.

import { el } from "../dom.js";

/** `controls` stand at the right. */
export function heading(title, summary, ...controls) {
  return el("div.heading", {}, el("h1", {}, title), el("span.quiet", {}, summary), el("div.controls", {}, controls));
}

/** `aside` stands to the right of the title. */
export function card(title, aside, ...children) {
  return el("section.card", { "data-key": title }, el("div.title", {}, el("h2", {}, title), aside), children);
}

export function empty(...words) {
  return el("p.empty", {}, words);
}

export function badge(tone, words) {
  return el(`span.badge.${tone}`, {}, words);
}

/** Links that each set the address's `parameter` to one of `values`. */
export function choice(address, parameter, values, chosen) {
  const link = (value) =>
    el(
      "a",
      { href: address.with({ [parameter]: value, offset: null }), "aria-current": value === chosen && "true" },
      value,
    );
  return values.length > 1 && el("nav.choice", { "aria-label": parameter }, values.map(link));
}

/** A field that sets the address's `parameter`. */
export function filter(address, parameter, placeholder) {
  const value = address.query[parameter] ?? "";
  const attributes = {
    id: parameter,
    type: "search",
    value,
    placeholder,
    "aria-label": placeholder,
    spellcheck: "false",
  };
  return el("form", { "data-key": `${parameter}=${value}` }, el("input", attributes));
}

export function namespaceFilter(address) {
  return filter(address, "namespace", "Only this namespace");
}

/** For the end of a sentence about a list. */
export function inNamespace(address) {
  return address.query.namespace ? ` in namespace ${address.query.namespace}` : "";
}

/** Each entry is a swatch's class and its meaning. */
export function legend(entries) {
  return el(
    "div.legend",
    {},
    entries.map(([swatch, words]) => el("span", {}, el(`i.${swatch}`), words)),
  );
}
