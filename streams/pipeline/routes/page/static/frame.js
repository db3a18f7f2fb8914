// What stands around every view: the menu, the pace of refreshing, and the form that asks for the token.

import { el } from "./dom.js";
import { token } from "./routes.js";
import { VIEWS } from "./views/all.js";
import { timeOfDay } from "./words.js";

export function header(state) {
  const { address, needsToken } = state;
  const brand = el(
    "a.brand",
    { href: address.to("overview") },
    el("img", { src: "page/icon.svg", alt: "" }),
    "Moorline",
  );
  return needsToken ? brand : [brand, clusterChoice(state), menu(state), whyForm(), pace(state)];
}

function menu({ address, view }) {
  const links = [...VIEWS]
    .filter(([, each]) => each.isInMenu)
    .map(([name, each]) => el("a", { href: address.to(name), "aria-current": each === view && "page" }, each.title));
  return el("nav", { "aria-label": "Views" }, links);
}

function clusterChoice({ address, status }) {
  const chosen = address.query.cluster;
  const names = new Set([...(status.answer?.items ?? []).map((each) => each.name), chosen].filter(Boolean));
  const options = [...names].map((name) => el("option", { value: name, selected: name === chosen }, name));
  const attributes = { id: "cluster", "aria-label": "Cluster", "data-key": JSON.stringify([chosen, ...names]) };
  return names.size > 0 && el("select", attributes, options);
}

function whyForm() {
  const words = { placeholder: "Why? namespace/pod", "aria-label": "Ask why about a pod", "aria-keyshortcuts": "/" };
  const field = el("input", {
    id: "pod",
    type: "search",
    required: true,
    autocomplete: "off",
    spellcheck: "false",
    ...words,
  });
  return el("form", { role: "search" }, field);
}

function pace({ status, content, isFrozen, view }) {
  const { readAt, restMs } = content.readAt ? content : status;
  const isOutdated = status.error || content.error;
  const isStill = isFrozen || (content.answer && view.isFinal?.(content.answer));
  const title = isStill ? "Not refreshing" : `Refreshing every ${Math.round(restMs / 1000)} s`;
  const light = el(`span.light.${isOutdated ? "red" : isStill ? "grey" : "green"}`);
  return el(
    "div.pace",
    {},
    el("span", { title }, light, readAt && timeOfDay(readAt)),
    el("button", { id: "refresh", type: "button" }, "Refresh"),
    el("button", { id: "freeze", type: "button", "aria-pressed": String(isFrozen) }, "Freeze"),
  );
}

export function footer({ status, cluster }) {
  const releases = new Set(status.answer?.workers.map((each) => each.release).filter(Boolean));
  const policy = cluster?.policy;
  const profiles = policy?.profiles.length
    ? `, for ${policy.profiles.join(", ").replace(/^\*$/, "every scheduler name")}`
    : "";
  return [
    releases.size > 0 && el("span", {}, `Release ${[...releases].join(" and ")}`),
    policy && el("span", {}, `Policy ${policy.checksum}${profiles}`),
    el("span", {}, "This page changes nothing"),
    token.get() !== null && el("button", { id: "forget", type: "button" }, "Forget the token"),
  ];
}

export function tokenForm(wasRefused) {
  // It has no name, so that no browser could put it into an address. A header takes only ASCII.
  const rules = { required: true, pattern: "[ -~]+", title: "A token has only ASCII characters", autocomplete: "off" };
  return el(
    "form.card.token",
    {},
    el("h1", {}, "This worker wants a token"),
    el(
      "p",
      {},
      "It is the one line of the file that the worker was given as ",
      el("code", {}, "--http-token-file"),
      ".",
    ),
    el("label", { for: "token" }, "Token"),
    el("div", {}, el("input", { id: "token", type: "password", ...rules }), el("button.primary", {}, "Open")),
    wasRefused && el("p.red.toned", { role: "alert" }, "The worker refused that token."),
    el("p.quiet", {}, "It is kept until this tab closes, and is in no link."),
  );
}
