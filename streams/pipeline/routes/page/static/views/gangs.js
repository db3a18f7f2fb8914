// Gangs on the network's tree, and as a table.

import { el } from "../dom.js";
import { badge, card, empty, filter, heading, inNamespace, legend, namespaceFilter } from "../parts/card.js";
import { whyLink } from "../parts/links.js";
import { pageOf, pager, table } from "../parts/table.js";
import { age, count, keyOf, number, timeOfDay } from "../words.js";

export const title = "Gangs";
export const isInMenu = true;

const MOST_GANGS_DRAWN = 24;
const MOST_IDLE_DOMAINS = 12; // under one parent. With more, only the domains that hold a gang are drawn.

export async function read(routes) {
  const [gangs, domains] = await Promise.all([routes.whole("gangs"), routes.whole("domains")]);
  return { gangs: gangs.items, now: gangs.now, domains: domains.items };
}

export function draw({ gangs: all, domains, now }, { address }) {
  const gangs = all.filter((gang) => keyOf(gang).includes(address.query.find ?? ""));
  const waiting = gangs.filter((gang) => gang.pending > 0).length;
  const summary = `${count(gangs.length, "gang")}${inNamespace(address)}, ${number(waiting)} with members that wait`;
  const top = heading(title, summary, filter(address, "find", "Find a gang"), namespaceFilter(address));
  if (gangs.length === 0) return [top, empty(`There is no ${all.length ? "such " : ""}gang${inNamespace(address)}.`)];
  const key = legend([
    ["whole", "the lowest domain that holds a whole gang"],
    ["part", "a part of a gang"],
  ]);
  const placed = gangs.filter((gang) => gang.domain !== null).sort((a, b) => placedMembers(b) - placedMembers(a));
  const drawn = placed.slice(0, MOST_GANGS_DRAWN);
  const cut = `The ${drawn.length} largest of ${number(placed.length)} placed gangs. Find another by its name.`;
  const note = drawn.length < placed.length && el("p.note", {}, cut);
  return [
    top,
    domains.length > 1 && card("On the network", key, network(domains, drawn, address), note),
    card("Longest wait first", pager(address, gangs.length), gangTable(pageOf(gangs, address), now, address)),
  ];
}

function placedMembers(gang) {
  return gang.held + gang.running;
}

function network(domains, gangs, address) {
  const idOf = JSON.stringify;
  const children = Map.groupBy(domains.slice(1), (domain) => idOf(domain.path.slice(0, -1)));
  const chips = Map.groupBy(gangs.flatMap(chipsOf), (each) => idOf(each.path));
  const inUse = new Set(
    [...chips.values()].flatMap(([{ path }]) => path.map((_, end) => idOf(path.slice(0, end + 1)))),
  );

  function box({ path, tier, nodes }) {
    const below = children.get(idOf(path)) ?? [];
    const busy = below.filter((domain) => inUse.has(idOf(domain.path)));
    const drawn = below.length - busy.length > MOST_IDLE_DOMAINS ? busy : below;
    const size = [tier !== null && `tier ${tier}`, count(nodes, "node")].filter(Boolean).join(", ");
    return el(
      drawn.length ? "li.branch" : "li",
      { "data-key": idOf(path) },
      el("div", {}, el("strong", {}, path.at(-1) ?? "The cluster"), " ", el("span.quiet", {}, size)),
      chipRow(chips.get(idOf(path)) ?? [], address),
      drawn.length > 0 && el("ul", {}, drawn.map(box)),
      drawn.length < below.length && el("div.quiet", {}, `and ${count(below.length - drawn.length, "other domain")}`),
    );
  }

  return el("ul.network", {}, box(domains[0]));
}

/** Where a gang is drawn: once as a whole, and once in each lower domain that holds a part of it. */
function chipsOf(gang) {
  const placed = placedMembers(gang);
  const parts = gang.spread.filter((part) => part.domain.length > gang.domain.length);
  return [
    { gang, path: gang.domain, style: "whole", members: count(placed, "pod") },
    ...parts.map((part) => ({ gang, path: part.domain, style: "part", members: `${part.members} of ${placed}` })),
  ];
}

function chipRow(chips, address) {
  const chip = ({ gang, style, members }) =>
    el(`a.chip.${style}`, { href: address.to("why", { gang: keyOf(gang) }) }, keyOf(gang), el("span", {}, members));
  return chips.length > 0 && el("div.chips", {}, chips.map(chip));
}

function gangTable(gangs, now, address) {
  const columns = [
    ["Waited", "number strong", (gang) => (gang.since ? age(gang.since, now) : "–")],
    ["Gang", "name", (gang) => whyLink(address, "gang", keyOf(gang))],
    ["Needs", "number", (gang) => (gang.minMember === null ? "–" : number(gang.minMember))],
    ["Members", "members", members],
    ["Within", "name", (gang) => (gang.domain ? (gang.domain.at(-1) ?? "the cluster") : "–")],
    ["Message", "wide", (gang) => [gang.message, earmark(gang)]],
  ];
  return table(columns, gangs, keyOf);
}

function members(gang) {
  const tones = Object.entries({ pending: "amber", held: "blue", running: "green", succeeded: "grey" });
  return tones.map(([state, tone]) => gang[state] > 0 && [badge(tone, `${number(gang[state])} ${state}`), " "]);
}

function earmark({ earmarkedNodes, expectedStart }) {
  const start = expectedStart ? `; expected to start by ${timeOfDay(expectedStart)}` : "";
  return earmarkedNodes > 0 && el("div.quiet", {}, `${count(earmarkedNodes, "node")} left to drain for it${start}`);
}
