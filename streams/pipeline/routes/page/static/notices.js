// What is wrong, above every view. The words stay the same while it lasts, so a screen reader says them once.

import { el } from "./dom.js";
import { Away } from "./routes.js";
import { timeOfDay } from "./words.js";

export function notices({ address, status, content, cluster, isFrozen }) {
  const { workers = [], missingPartitions = [], busy = [] } = (!status.error && status.answer) || {};
  const missing = `No worker has journal partition ${missingPartitions.join(", ")} open, so their pods are not placed.`;
  return [
    failure(status.error ?? content.error, content.readAt, isFrozen),
    workers
      .filter((each) => each.trouble)
      .map((each) => notice("red", `Worker ${each.url} is in trouble.`, each.trouble)),
    missingPartitions.length > 0 && notice("amber", "Clusters may be missing.", missing),
    busy.includes(address.query.cluster) &&
      notice("blue", "The cluster is busy.", "A long cycle keeps it from being read."),
    cluster?.paused.map(({ message }) => notice("amber", "The cluster is paused, and nothing is placed.", message)),
    cluster?.policy?.shadow && notice("blue", "This is a shadow run.", "Moorline judges placements, and makes none."),
  ];
}

function failure(error, readAt, isFrozen) {
  if (!error) return null;
  const shown = readAt ? ` What you see is from ${timeOfDay(readAt)}.` : "";
  const next = isFrozen ? "" : " This page keeps trying.";
  const headline = error instanceof Away ? "The worker does not answer." : "The worker cannot show this.";
  return notice("red", headline, `${error.message.replace(/\.?$/, ".")}${shown}${next}`);
}

function notice(tone, headline, detail) {
  return el(
    `p.notice.${tone}`,
    {},
    el("strong", {}, headline),
    " ",
    detail.replace(/^[a-z]/, (first) => first.toUpperCase()),
  );
}
