// The quota tree, as bars of min, use and borrowing.

import { el } from "../dom.js";
import { dealings, quotaBar, quotaLegend, resourcesOf, scaleOf, usesOf } from "../parts/borrowing.js";
import { card, choice, empty, heading, inNamespace, namespaceFilter } from "../parts/card.js";
import { whyLink } from "../parts/links.js";
import { pageOf, pager, table } from "../parts/table.js";
import { amount, count } from "../words.js";

export const title = "Quotas";
export const isInMenu = true;

const TERMS =
  "A quota can count on its min, and borrows what others leave idle, up to its max. " +
  "Its request is what all its pods ask for, and its runtime is what it may use now.";

export function read(routes) {
  return routes.whole("quotas");
}

export function draw({ items }, { address }) {
  const resources = resourcesOf(items);
  const resource = resources.find((name) => name === address.query.resource) ?? resources[0];
  const broken = items.filter((quota) => quota.problem);
  const controls = [choice(address, "resource", resources, resource), namespaceFilter(address)];
  return [
    heading(title, count(items.length, "quota") + inNamespace(address), controls),
    broken.length > 0 && card("Quotas whose pods cannot start", null, problems(broken)),
    resource
      ? tree(usesOf(items, resource), resource, address)
      : empty(`No quota limits anything${inNamespace(address)}.`),
  ];
}

function problems(quotas) {
  const columns = [
    ["Quota", "name", (each) => each.name],
    ["Problem", "wide", (each) => each.problem],
  ];
  return table(columns, quotas, (each) => each.name);
}

function tree(quotas, resource, address) {
  const scale = scaleOf(quotas);
  const figure =
    (field) =>
    ({ use }) =>
      use[field] === null ? "–" : amount(resource, use[field]);
  const name = ({ name, depth }) =>
    el(
      depth > 1 ? "div.child" : "div",
      { style: `--depth: ${Math.min(depth, 8) - 1}` },
      whyLink(address, "quota", name),
    );
  const columns = [
    ["Quota", "name", name],
    ["", "wide middle", (each) => quotaBar(each, scale)],
    ["Used", "number strong", figure("used")],
    ["Min", "number", (each) => [figure("min")(each), shrunk(each.use, resource)]],
    ["Max", "number", figure("max")],
    ["Request", "number", figure("request")],
    ["Runtime", "number", figure("runtime")],
    ["Borrowing", "dealings", (each) => dealings(each, resource)],
  ];
  const rows = table(columns, pageOf(quotas, address), (each) => each.name);
  return card(
    resource === "cpu" ? "cpu, in cores" : resource,
    [quotaLegend(), pager(address, quotas.length)],
    rows,
    el("p.note", {}, TERMS),
  );
}

function shrunk({ min, guarantee }, resource) {
  const title = "The cluster cannot keep every promise";
  return guarantee < min && el("div.quiet", { title }, `cut to ${amount(resource, guarantee)}`);
}
