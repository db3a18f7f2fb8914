// One screen for whoever is on call: how the cluster is doing, and the top of each list.

import { el } from "../dom.js";
import { dealings, quotaBar, quotaLegend, resourcesOf, scaleOf, usesOf } from "../parts/borrowing.js";
import { badge, card, empty, heading, inNamespace, namespaceFilter } from "../parts/card.js";
import { nodeLink, whyLink } from "../parts/links.js";
import { table } from "../parts/table.js";
import { age, amount, count, keyOf, number } from "../words.js";
import { evictionTable } from "./evictions.js";
import { loadColumns } from "./nodes.js";
import { causes, workloadTable } from "./pending.js";

export const title = "Overview";
export const isInMenu = true;

const ROWS = 5;

export async function read(routes) {
  const top = (list) => routes.page(list, { limit: ROWS });
  const [pending, nodes, evictions, quotas] = await Promise.all([
    ...["pending", "nodes", "evictions"].map(top),
    routes.whole("quotas"),
  ]);
  return { pending, nodes, evictions, quotas };
}

export function draw({ pending, nodes, evictions, quotas }, { address, status, cluster }) {
  const all = (view, words) => el("a", { href: address.to(view) }, words);
  const byCause = cluster?.waiting.pods > 0 && !address.query.namespace && causes(cluster.waiting);
  const isMore = status?.items.length > 1 || status?.workers.length > 1;
  return [
    heading(title, `of cluster ${address.query.cluster}${inNamespace(address)}`, namespaceFilter(address)),
    cluster && figures(cluster, pending, status.now),
    cluster?.holds.old > 0 && oldHolds(cluster.holds, status.now, address),
    el(
      "div.columns",
      {},
      card("Waiting longest", all("pending", "All that waits"), byCause, workloadTable(pending, address)),
      card("Who borrows from whom", all("quotas", "All quotas"), borrowing(quotas.items, address)),
      card("Latest evictions", all("evictions", "All evictions"), evictionTable(evictions, address)),
      card("Most loaded nodes", all("nodes", "All nodes"), loadedNodes(nodes.items, address)),
      isMore && [card("Clusters", null, clusters(status, address)), card("Workers", null, workers(status.workers))],
    ),
  ];
}

function figures(cluster, pending, now) {
  const figure = (name, value, note, tone = "plain") =>
    el(
      "div.card",
      {},
      el("dt", {}, name),
      el(`dd.value.toned.${tone}`, {}, value),
      el("dd.quiet", { title: note }, note),
    );
  const { feed, holds, waiting } = cluster;
  const [longest] = pending.items;
  const ago = (time) => `${age(time, now)} ago`;
  return el(
    "dl.figures",
    {},
    figure("State", ...state(cluster)),
    figure(
      "Pods waiting",
      number(waiting.pods),
      `of ${count(cluster.pods, "pod")}${cluster.gated ? `; ${number(cluster.gated)} gated` : ""}`,
    ),
    figure(
      "Longest wait",
      longest?.since ? age(longest.since, pending.now) : "–",
      longest ? keyOf(longest) : "nothing waits",
    ),
    figure(
      "Placed, not yet bound",
      number(holds.pods),
      `${number(holds.old)} for over a minute`,
      holds.old ? "red" : "plain",
    ),
    figure(
      "Last input",
      feed.lastInput ? ago(feed.lastInput) : "–",
      feed.lastHeartbeat ? `heartbeat ${ago(feed.lastHeartbeat)}` : "no heartbeats",
    ),
  );
}

/** A word, a note and a tone. */
function state({ trouble, paused, policy, nodes }) {
  if (trouble) return ["Stalled", "cannot commit to Kafka", "red"];
  if (paused.length) return ["Paused", `cause: ${paused.map((each) => each.cause).join(", ")}`, "amber"];
  return [policy?.shadow ? "Shadow" : "Deciding", `on ${count(nodes, "node")}`, policy?.shadow ? "blue" : "green"];
}

function oldHolds(holds, now, address) {
  const columns = [
    ["Held for", "number strong", (each) => age(each.since, now)],
    ["Pod", "name", (each) => whyLink(address, "pod", each.pod)],
    ["Node", "wide", (each) => nodeLink(address, each.node)],
  ];
  const advice = el(
    "span.quiet",
    {},
    "They keep their room until they are seen bound. Check the binder and the bridge.",
  );
  return card(
    "Oldest holds",
    advice,
    table(columns, holds.oldest, (each) => each.pod),
  );
}

/** The largest borrowers, and then the largest lenders, in the resource that most quotas borrow. */
function borrowing(all, address) {
  const [resource] = resourcesOf(all);
  if (!resource) return empty(`No quota limits anything${inNamespace(address)}.`);
  const quotas = usesOf(all, resource);
  const largest = (field) => quotas.filter(({ use }) => use[field] > 0).sort((a, b) => b.use[field] - a.use[field]);
  const lenders = largest("lent");
  const shown = [...largest("borrowed").slice(0, Math.max(3, ROWS - lenders.length)), ...lenders].slice(0, ROWS);
  if (shown.length === 0) return empty(`No quota${inNamespace(address)} uses more than it is guaranteed.`);
  const scale = scaleOf(shown);
  const row = (quota) =>
    el(
      "li",
      { "data-key": quota.name },
      el("span", {}, whyLink(address, "quota", quota.name), " ", dealings(quota, resource)),
      el("span.quiet", {}, `uses ${amount(resource, quota.use.used)}, min ${amount(resource, quota.use.min)}`),
      quotaBar(quota, scale),
    );
  return [el("div.caption", {}, el("strong", {}, resource), quotaLegend()), el("ul.borrowers", {}, shown.map(row))];
}

function loadedNodes(nodes, address) {
  if (nodes.length === 0) return empty("The cluster has no nodes.");
  const [name, ...meters] = loadColumns("cpu", address);
  const estimatedMemory = loadColumns("memory", address).at(-1);
  const titled = ([title, ...rest], resource) => [`${title} ${resource}`, ...rest];
  const columns = [name, titled(meters[0], "cpu"), titled(meters[2], "cpu"), titled(estimatedMemory, "memory")];
  return table(columns, nodes, (node) => node.name);
}

function clusters({ items, total, now }, address) {
  const pause = ({ paused }) => (paused.length ? paused.map((each) => badge("amber", `paused: ${each.cause}`)) : "–");
  const columns = [
    ["Cluster", "name", (each) => el("a", { href: address.to("overview", { cluster: each.name }) }, each.name)],
    ["Pause", "", pause],
    ["Nodes", "number", (each) => number(each.nodes)],
    ["Waiting", "number", (each) => number(each.waiting.pods)],
    ["Last input", "number", ({ feed }) => (feed.lastInput ? `${age(feed.lastInput, now)} ago` : "–")],
  ];
  const others = total > items.length && empty(`${number(total - items.length)} more are left out.`);
  return [table(columns, items, (each) => each.name), others];
}

function workers(all) {
  const columns = [
    ["Worker", "name", (each) => each.url],
    ["Release", "", (each) => each.release ?? badge("red", "no answer")],
    ["Partitions", "", (each) => each.partitions.join(", ") || "none"],
  ];
  return table(columns, all, (each) => each.url);
}
