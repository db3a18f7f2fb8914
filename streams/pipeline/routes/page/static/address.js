// All that decides what the page shows is in its address, as in #/pending?namespace=ml, so any link can be shared.

const FOLLOWS_THE_READER = ["cluster", "namespace"];

export class Address {
  constructor(hash) {
    const [, view, query] = hash.match(/^#?\/?([^?]*)\??(.*)$/s);
    this.view = view || "overview";
    this.query = Object.fromEntries(new URLSearchParams(query));
  }

  /** How many items of a list come before those that are shown. */
  get offset() {
    return /^\d{1,9}$/.test(this.query.offset ?? "") ? Number(this.query.offset) : 0;
  }

  /** A link to another view of the same cluster and namespace. */
  to(view, query = {}) {
    const kept = Object.fromEntries(FOLLOWS_THE_READER.map((name) => [name, this.query[name]]));
    return `#/${view}${queryString({ ...kept, ...query })}`;
  }

  /** A link to this view, with some parameters changed. */
  with(changes) {
    return this.to(this.view, { ...this.query, ...changes });
  }
}

/** Leaves out empty parameters. A slash may stand in a query, and keeps a pod's name readable. */
export function queryString(query) {
  const text = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return text && `?${text.replaceAll("%2F", "/")}`;
}
