// A quota's use of one resource, as a bar and in words.

import { el } from "../dom.js";
import { amount } from "../words.js";
import { legend } from "./card.js";

/** The resources that some quota has a limit in. Those that most quotas borrow come first. */
export function resourcesOf(quotas) {
  const borrowers = new Map();
  for (const [name, { min, max, borrowed }] of quotas.flatMap((quota) => Object.entries(quota.resources))) {
    if (min > 0 || max !== null) borrowers.set(name, (borrowers.get(name) ?? 0) + (borrowed > 0));
  }
  return [...borrowers.keys()].sort((a, b) => borrowers.get(b) - borrowers.get(a) || a.localeCompare(b));
}

/** The quotas that govern the resource, each with its amounts of that as `use`. */
export function usesOf(quotas, resource) {
  const governing = quotas.filter((quota) => Object.hasOwn(quota.resources, resource));
  return governing.map((quota) => ({ ...quota, use: quota.resources[resource] }));
}

/** The amount at the right end of every bar. Demand may be any multiple of the cluster, so it does not count. */
export function scaleOf(quotas) {
  return 1.15 * quotas.reduce((most, { use }) => Math.max(most, use.used, use.guarantee), 1);
}

export function quotaBar({ use }, scale) {
  const share = (value) => `${Math.min(value / scale, 1) * 100}%`;
  const piece = (style, from, to) =>
    to > from && el(`i.${style}`, { style: `left: ${share(from)}; right: calc(100% - ${share(to)})` });
  return el(
    "span.quota-bar",
    { "aria-hidden": "true" },
    piece("idle", use.used, use.guarantee),
    piece("lent", use.guarantee - use.lent, use.guarantee),
    piece("own", 0, use.used - use.borrowed),
    piece("borrowed", use.used - use.borrowed, use.used),
    piece("wanted", use.used, use.request),
    use.guarantee > 0 && el("i.min", { style: `left: ${share(use.guarantee)}` }),
  );
}

export function quotaLegend() {
  const entries = { own: "used", borrowed: "borrowed", lent: "lent", idle: "idle", wanted: "waiting", min: "min" };
  return legend(Object.entries(entries));
}

/** Such as "borrows 12: 8 from vision, 4 from speech". */
export function dealings({ use, parent }, resource) {
  const some = (value) => amount(resource, value);
  if (use.lent > 0) return ["lends ", el("strong", {}, some(use.lent))];
  if (use.borrowed === 0) return null;
  const source = (lender) => {
    if (lender === null) return " that is promised to nobody";
    return [lender === parent ? " through " : " from ", el("strong", {}, lender)];
  };
  const borrows = ["borrows ", el("strong", {}, some(use.borrowed))];
  if (use.lenders[0]?.amount === use.borrowed) return [borrows, source(use.lenders[0].quota)];
  const parts = use.lenders.map((each, index) => [index ? ", " : ": ", some(each.amount), source(each.quota)]);
  const others = use.borrowed - use.lenders.reduce((sum, each) => sum + each.amount, 0);
  return [borrows, parts, parts.length > 0 && others > 0 && `, ${some(others)} from others`];
}
