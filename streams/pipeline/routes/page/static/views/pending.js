// The workloads that wait, longest first.

import { el } from "../dom.js";
import { badge, card, empty, heading, inNamespace, namespaceFilter } from "../parts/card.js";
import { whyLink } from "../parts/links.js";
import { PAGE_ROWS, pager, table } from "../parts/table.js";
import { age, cause, count, keyOf, number } from "../words.js";

export const title = "Waiting";
export const isInMenu = true;
export const readsWith = ["offset"];

export function read(routes, address) {
  return routes.page("pending", { limit: PAGE_ROWS, offset: address.offset });
}

export function draw(page, { address, cluster }) {
  return [
    heading(title, count(page.total, "workload") + inNamespace(address), namespaceFilter(address)),
    cluster?.waiting.pods > 0 && card("The whole cluster's waiting pods, by cause", null, causes(cluster.waiting)),
    card("Longest wait first", pager(address, page.total), workloadTable(page, address)),
  ];
}

export function workloadTable({ items, now, total }, address) {
  if (total === 0) return empty(`Nothing waits${inNamespace(address)}.`);
  const name = (each) => [
    whyLink(address, "pod", each.pod, keyOf(each)),
    el(
      "div.quiet",
      {},
      `${each.kind}, ${count(each.pods, "pod")}`,
      each.priority !== 0 && `, priority ${each.priority}`,
    ),
  ];
  const why = ({ reason, plugins, message }) => [
    badge(cause(reason).tone, cause(reason).words),
    el("span.quiet", {}, " ", plugins.join(", ")),
    message && el("div.message", { title: message }, message),
  ];
  const columns = [
    ["Waited", "number strong", (each) => (each.since ? age(each.since, now) : "–")],
    ["Workload", "name", name],
    ["Cause", "wide cause", why],
  ];
  return table(columns, items, (each) => `${each.kind}/${keyOf(each)}`);
}

/** One bar of all waiting pods, and its key. */
export function causes(waiting) {
  const reasons = [...Map.groupBy(waiting.causes, (each) => each.reason)].map(([reason, parts]) => ({
    ...cause(reason),
    pods: parts.reduce((sum, each) => sum + each.pods, 0),
  }));
  const piece = ({ tone, pods }) => el(`i.${tone}`, { style: `flex-grow: ${pods}` });
  const entry = ({ tone, words, pods }) => el("span", {}, el(`i.${tone}`), words, el("strong", {}, number(pods)));
  return el("div.causes", {}, el("div.stack", {}, reasons.map(piece)), el("div.legend", {}, reasons.map(entry)));
}
