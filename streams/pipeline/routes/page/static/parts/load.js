// A node's load in one resource, as shares and as bars.

import { el } from "../dom.js";
import { percent } from "../words.js";

export const MEASURES = ["requested", "reported", "estimated"];
export const STEP_SHARES = [0, 0.25, 0.5, 0.65, 0.85]; // where each colour of the scale begins

export function amountsOf(node, resource) {
  return Object.hasOwn(node.resources, resource) ? node.resources[resource] : null;
}

/** Null where the node lacks the resource, or has no report. */
export function shareOf(node, resource, measure) {
  const amounts = amountsOf(node, resource);
  const whole = amounts?.[measure === "requested" ? "allocatable" : "total"];
  return whole && amounts[measure] !== null ? amounts[measure] / whole : null;
}

/** A class for the colour. A node that is fully requested is well used, so only real load gets warm colours. */
export function colourOf(share, measure) {
  if (share === null) return "unknown";
  return `${measure === "requested" ? "full" : "heat"}-${STEP_SHARES.findLastIndex((start) => share >= start)}`;
}

export function meter(node, resource, measure) {
  const share = shareOf(node, resource, measure);
  const fill = share !== null && el(`i.${colourOf(share, measure)}`, { style: `width: ${Math.min(share, 1) * 100}%` });
  return el("span.meter", {}, el("span.track", {}, fill), el("span", {}, percent(share)));
}
