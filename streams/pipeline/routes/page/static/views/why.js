// The answer of `why`. The worker writes its words, so the page says all that the command does.

import { el } from "../dom.js";
import { heading } from "../parts/card.js";
import { nodeLink, whyLink } from "../parts/links.js";
import { keyOf } from "../words.js";

export const title = "Why";
export const readsWith = ["pod", "gang", "quota"];
export const whileReading = "Asking the worker. For a placed pod, it first replays the cycle that chose its node…";

const GAP = 2; // spaces between the columns of the text, and before its rows

export function read(routes, { query: { pod, gang, quota } }) {
  return routes.why({ pod, gang, quota });
}

/** For a pod that does not wait, the worker may have to read Kafka and replay a cycle, and little will change. */
export function isFinal({ subject, state }) {
  return state === "unknown" || (!subject && state !== "waiting" && state !== "gated");
}

export function draw(answer, { address }) {
  const [headline, ...lines] = answer.lines;
  const links = related(answer, address).filter(Boolean);
  return [
    heading(headline, null),
    lines.length > 0 && el("section.card.why", {}, runsOf(lines).map(block)),
    links.length > 0 && el("nav.related", { "aria-label": "Related" }, el("span.quiet", {}, "See also"), links),
  ];
}

function related({ state, quota, gang, node, hold, eviction, first, similar = [] }, address) {
  const { query } = address;
  const kind = readsWith.find((each) => query[each]);
  const suggestion = (each) =>
    el("a", { href: address.to("why", { [kind]: each[kind], cluster: each.cluster }) }, each[kind]);
  const pods = [first && keyOf(first.pod), eviction?.for].filter((key) => key && key !== query.pod);
  return [
    ...pods.map((key) => whyLink(address, "pod", key)),
    query.pod && gang?.name && whyLink(address, "gang", gang.name, `gang ${gang.name}`),
    !query.quota && quota?.name && whyLink(address, "quota", quota.name, `quota ${quota.name}`),
    (node ?? hold?.node) && nodeLink(address, node ?? hold.node),
    ...(state === "unknown" ? similar : []).map(suggestion),
    el("a", { href: address.to("pending") }, "all that waits"),
  ];
}

function isRow(line) {
  return line.startsWith(" ".repeat(GAP));
}

/** Indented lines that follow each other make one run, and any other line is a run by itself. */
function runsOf(lines) {
  const runs = [];
  for (const line of lines) {
    if (isRow(line) && runs.length && isRow(runs.at(-1)[0])) runs.at(-1).push(line);
    else runs.push([line]);
  }
  return runs.filter(([first]) => first !== "");
}

function block(run) {
  const [first] = run;
  if (!isRow(first)) return first.endsWith(":") ? el("h2", {}, first.slice(0, -1)) : el("p", {}, first);
  const row = (cells) =>
    el(
      "tr",
      {},
      cells.map((cell) => el("td", {}, cell)),
    );
  return el("div.scroll", {}, el("table", {}, el("tbody", {}, cellsOf(run).map(row))));
}

/** Cuts aligned text into columns, so that a long message can wrap. A column starts after a gap that every row has. */
function cellsOf(lines) {
  const rows = lines.map((line) => [...line]); // the worker aligns by code points
  const isBlank = (at) => rows.every((row) => (row[at] ?? " ") === " ");
  const places = Array.from({ length: Math.max(...rows.map((row) => row.length)) }, (_, at) => at);
  const starts = places.filter((at) => at >= GAP && !isBlank(at) && isBlank(at - 1) && isBlank(at - GAP));
  return rows.map((row) =>
    starts.map((start, index) =>
      row
        .slice(start, starts[index + 1])
        .join("")
        .trim(),
    ),
  );
}
