// A map of every node's load, and a table of the most loaded.

import { el } from "../dom.js";
import { badge, card, choice, empty, filter, heading, legend } from "../parts/card.js";
import { nodeLink } from "../parts/links.js";
import { amountsOf, colourOf, MEASURES, meter, shareOf, STEP_SHARES } from "../parts/load.js";
import { pageOf, pager, table } from "../parts/table.js";
import { age, amount, count, number, percent } from "../words.js";

export const title = "Nodes";
export const isInMenu = true;

const MOST_LARGE_TILES = 48;
const inNaturalOrder = new Intl.Collator("en", { numeric: true }).compare;

export function read(routes) {
  return routes.whole("nodes");
}

export function draw({ items, now }, { address }) {
  const resources = [...new Set(items.flatMap((node) => Object.keys(node.resources)))].sort();
  const resource = resources.find((name) => name === address.query.resource) ?? "cpu";
  // Nobody reports the use of a GPU, and a cluster may have no metrics at all.
  const measures = MEASURES.filter((each) => items.some((node) => shareOf(node, resource, each) !== null));
  const measure = measures.find((each) => each === address.query.measure) ?? measures.at(-1) ?? "requested";
  const load = (node) => shareOf(node, resource, measure) ?? -1;
  const nodes = named(items, address.query.node ?? "").sort((a, b) => load(b) - load(a));
  const summary = `${nodes.length < items.length ? `${number(nodes.length)} of ` : ""}${count(items.length, "node")}`;
  const controls = [choice(address, "resource", resources, resource), choice(address, "measure", measures, measure)];
  const top = heading(title, summary, controls, filter(address, "node", "Find a node or a domain"));
  if (nodes.length === 0) return [top, empty(items.length ? "No node has such a name." : "The cluster has no nodes.")];
  return [
    top,
    card(
      `Map of ${measure} ${resource}`,
      scale(nodes, resource, measure),
      map(nodes, { resource, measure, measures, address }),
    ),
    card("Most loaded first", pager(address, nodes.length), nodeTable(pageOf(nodes, address), resource, now, address)),
  ];
}

/** A whole name means that node alone. */
function named(nodes, text) {
  const exact = nodes.filter((node) => node.name === text);
  return exact.length
    ? exact
    : nodes.filter((node) => [node.name, ...(node.domain ?? [])].some((it) => it.includes(text)));
}

/** Each colour's meaning, and how many nodes have it. */
function scale(nodes, resource, measure) {
  const byColour = Map.groupBy(nodes, (node) => colourOfNode(node, resource, measure));
  const entry = (colour, words) => [colour, [words, el("strong", {}, number(byColour.get(colour)?.length ?? 0))]];
  const steps = STEP_SHARES.map((share) => entry(colourOf(share, measure), `from ${percent(share)}`));
  return legend([...steps, entry("unknown", measure === "requested" ? "has none" : "no fresh report")]);
}

function colourOfNode(node, resource, measure) {
  const isOutdated = node.reportExpired && measure !== "requested";
  return colourOf(isOutdated ? null : shareOf(node, resource, measure), measure);
}

/** Nodes keep their places from one refresh to the next: by domain, and then by name. */
function map(nodes, shown) {
  const isLarge = nodes.length <= MOST_LARGE_TILES;
  const byName = nodes.toSorted((a, b) => inNaturalOrder(a.name, b.name));
  const domains = [...Map.groupBy(byName, (node) => node.domain?.at(-1) ?? "")].sort(([a], [b]) =>
    inNaturalOrder(a, b),
  );
  // Blocks that are about twice as wide as high leave room for a name, and pack well.
  const columns = (members) => (domains.length > 1 ? Math.ceil(Math.sqrt(2 * members.length)) : members.length);
  const group = ([name, members]) =>
    el(
      "div.domain",
      { "data-key": name },
      name !== "" && el("div.quiet", { title: name }, name),
      el(
        "div.tiles",
        { style: `--columns: ${columns(members)}` },
        members.map((node) => tile(node, isLarge, shown)),
      ),
    );
  // The table has all that the map shows, without thousands of stops for a keyboard or a screen reader.
  return el(`div.map.${isLarge ? "large" : "small"}`, { "aria-hidden": "true" }, domains.map(group));
}

function tile(node, isLarge, { resource, measure, measures, address }) {
  const colour = colourOfNode(node, resource, measure);
  const figures = measures.map((each) => `${percent(shareOf(node, resource, each))} ${each}`);
  const link = { href: address.with({ node: node.name, offset: null }), tabindex: -1 };
  const details = isLarge && [
    el("div", {}, el("strong", {}, node.name), marks(node)),
    measures.map((each) => [el("span.quiet", {}, each), meter(node, resource, each)]),
  ];
  return el(`a.tile.${colour}`, { ...link, title: `${node.name}: ${figures.join(", ")}` }, details);
}

function nodeTable(nodes, resource, now, address) {
  const size = (node) => amount(resource, amountsOf(node, resource)?.allocatable ?? 0);
  const columns = [
    ...loadColumns(resource, address),
    ["Allocatable", "number", size],
    ["Pods", "number", (node) => number(node.pods)],
    ["Report's age", "number", (node) => (node.reportTime ? age(node.reportTime, now) : "–")],
    ["Domain", "name", (node) => node.domain?.at(-1) ?? "–"],
  ];
  return table(columns, nodes, (node) => node.name);
}

function marks({ unschedulable, reportExpired }) {
  return [unschedulable && [" ", badge("grey", "cordoned")], reportExpired && [" ", badge("amber", "report expired")]];
}

export function loadColumns(resource, address) {
  const name = (node) => [nodeLink(address, node.name), marks(node)];
  const column = (measure) => [
    measure[0].toUpperCase() + measure.slice(1),
    "",
    (node) => meter(node, resource, measure),
  ];
  return [["Node", "name", name], ...MEASURES.map(column)];
}
