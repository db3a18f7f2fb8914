// Asks the worker's JSON routes. The token goes only into a header, and is kept only as long as the browser's tab.

import { queryString } from "./address.js";

const TOKEN = "moorline-token";
const LARGEST_PAGE = 5000;
const STATUS_SECONDS = 15;
const LIST_SECONDS = 75;
const WHY_SECONDS = 200; // more than a worker allows itself

/** No answer came, or what answered is not a worker. */
export class Away extends Error {}

/** The worker said why it cannot answer. */
export class Refused extends Error {}

export class NeedsToken extends Error {}

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  keep: (text) => sessionStorage.setItem(TOKEN, text),
  forget: () => sessionStorage.removeItem(TOKEN),
};

export class Routes {
  /** `signal` ends every request in hand. */
  constructor(signal, cluster, namespace) {
    this.signal = signal;
    this.cluster = cluster;
    this.namespace = namespace;
  }

  status(query = {}) {
    return this.#ask("status", query, STATUS_SECONDS);
  }

  /** `subject` names a pod, a gang or a quota. */
  why(subject) {
    return this.#ask("why", { ...subject, cluster: this.cluster, lines: 1 }, WHY_SECONDS);
  }

  page(list, query) {
    return this.#ask(`lists/${list}`, { cluster: this.cluster, namespace: this.namespace, ...query }, LIST_SECONDS);
  }

  /** Every page of one reading, as if it were one. */
  async whole(list) {
    const first = await this.page(list, { limit: LARGEST_PAGE });
    for (let page = first; page.next !== null;) {
      page = await this.page(list, { limit: LARGEST_PAGE, offset: page.next, at: first.time });
      first.items.push(...page.items);
    }
    return first;
  }

  async #ask(route, query, patienceSeconds) {
    const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
    const signal = AbortSignal.any([this.signal, AbortSignal.timeout(patienceSeconds * 1000)]);
    let response, answer;
    try {
      response = await fetch(route + queryString(query), { headers, signal, cache: "no-store" });
      answer = await response.json();
    } catch (error) {
      if (error.name === "TimeoutError") throw new Away(`Nothing came in ${patienceSeconds} s.`);
      if (!response) throw new Away("The connection failed.");
    }
    if (response.status === 401) throw new NeedsToken();
    if (typeof answer?.error === "string") throw new Refused(answer.error);
    // An unknown pod is a 404 with a full answer.
    if (answer?.items || answer?.lines) return answer;
    throw new Away(`The reply, with status ${response.status}, was not a worker's.`);
  }
}
