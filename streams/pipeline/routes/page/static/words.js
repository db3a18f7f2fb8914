// How counts, times, amounts and causes are written.

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const IN_BYTES = /(^|[-/])memory$|storage$|^hugepages-/;

// Each wait reason's words and tone.
const CAUSES = new Map([
  ["Unschedulable", ["No node fits", "amber"]],
  ["WaitingForQuota", ["Waits for quota", "violet"]],
  ["WaitingForGang", ["Waits for its gang", "teal"]],
  ["Preempting", ["Evicting others", "blue"]],
  ["NotTried", ["Not tried yet", "grey"]],
  ["BindRefused", ["Bind refused", "red"]],
  ["Unsupported", ["Unsupported", "red"]],
  ["SchedulerError", ["Scheduler error", "red"]],
]);

export function cause(reason) {
  const [words, tone] = CAUSES.get(reason) ?? [reason, "grey"];
  return { words, tone };
}

export function number(value, decimals = 0) {
  return value.toLocaleString("en-US", { maximumFractionDigits: decimals });
}

export function count(many, noun) {
  return `${number(many)} ${noun}${many === 1 ? "" : "s"}`;
}

export function percent(share) {
  return share === null ? "–" : `${Math.round(share * 100)}%`;
}

/** Cores for `cpu`, binary units for bytes, and else a plain count. */
export function amount(resource, value) {
  if (resource === "cpu") return number(value / 1000, value < 10_000 ? 3 : value < 1_000_000 ? 1 : 0);
  if (!IN_BYTES.test(resource) || value === 0) return number(value);
  const power = Math.floor(Math.log2(value) / 10);
  return `${number(value / 1024 ** power, 1)} ${BYTE_UNITS[power]}`;
}

/** In the two largest units. */
export function age(since, now) {
  const seconds = Math.max(0, Math.floor((new Date(now) - new Date(since)) / 1000));
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(seconds / unit));
  if (days) return `${days}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

export function timeOfDay(time) {
  return `${new Date(time).toISOString().slice(11, 19)} UTC`;
}

export function keyOf(object) {
  return `${object.namespace}/${object.name}`;
}
