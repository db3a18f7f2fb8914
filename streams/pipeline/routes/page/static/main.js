// The page's loop: the address picks a view, two pollers read the worker, and each answer draws the page anew.

import { Address } from "./address.js";
import { el, printable, update } from "./dom.js";
import { footer, header, tokenForm } from "./frame.js";
import { notices } from "./notices.js";
import { empty } from "./parts/card.js";
import { Poller } from "./poller.js";
import { Away, NeedsToken, Routes, token } from "./routes.js";
import { VIEWS } from "./views/all.js";

const TICK_MS = 500;
const DEFAULT_CLUSTER = "default";

const main = document.querySelector("main");
const status = new Poller(readStatus, onStatus);
const content = new Poller(readContent, draw);
let address = new Address(location.hash);
let isFrozen = false;

function view() {
  return VIEWS.get(address.view) ?? VIEWS.get("overview");
}

function cluster() {
  return status.answer?.items.find((each) => each.name === address.query.cluster);
}

function needsToken() {
  return [status, content].some((poller) => poller.error instanceof NeedsToken);
}

async function readStatus(signal) {
  const routes = new Routes(signal);
  const answer = await routes.status();
  const wanted = address.query.cluster;
  if (wanted && answer.next !== null && !answer.items.some((each) => each.name === wanted)) {
    answer.items.push(...(await routes.status({ cluster: wanted })).items);
  }
  return answer;
}

function readContent(signal) {
  return view().read(new Routes(signal, address.query.cluster, address.query.namespace), address);
}

function onStatus() {
  // The address always names its cluster, so that a shared link still means the same once there are others.
  const names = status.answer ? [...status.answer.items.map((each) => each.name), ...status.answer.busy] : [];
  if (!address.query.cluster && names.length) {
    location.replace(address.with({ cluster: names.includes(DEFAULT_CLUSTER) ? DEFAULT_CLUSTER : names[0] }));
  }
  draw();
}

function onAddress() {
  const before = address;
  address = new Address(location.hash);
  const differsIn = (names) => names.some((name) => address.query[name] !== before.query[name]);
  const isOtherView = address.view !== before.view || differsIn(["cluster"]);
  if (!cluster()) status.poll();
  if (!isOtherView && !differsIn(["namespace", ...(view().readsWith ?? [])])) return draw();
  content.clear();
  if (address.query.cluster) content.poll();
  // Until the next part of a list comes, the last one stays, so that the focus does too.
  if (!isOtherView && view().isInMenu) return drawFrame();
  draw();
  scrollTo(0, 0);
  if (before.query.cluster && document.activeElement.id !== "cluster") main.focus({ preventScroll: true });
}

function tick() {
  if (document.hidden || isFrozen || needsToken()) return;
  status.pollIfDue();
  const isFinal = content.answer && view().isFinal?.(content.answer);
  if (address.query.cluster && !isFinal) content.pollIfDue();
}

function refresh() {
  status.poll();
  if (address.query.cluster) content.poll();
}

function drawFrame() {
  const state = { address, status, content, isFrozen, cluster: cluster(), needsToken: needsToken(), view: view() };
  const isAway = status.error instanceof Away || content.error instanceof Away;
  update(document.querySelector("header"), header(state));
  update(document.getElementById("notices"), state.needsToken ? [] : notices(state));
  update(document.querySelector("footer"), state.needsToken ? [] : footer(state));
  main.classList.toggle("outdated", !state.needsToken && Boolean(status.error || content.error));
  main.ariaBusy = content.isBusy && !content.answer;
  const alarm = isAway ? "No answer" : state.cluster?.paused.length && "Paused";
  document.title = printable([alarm, view().title, address.query.cluster, "Moorline"].filter(Boolean).join(" · "));
}

function draw() {
  drawFrame();
  update(main, el("div.view", { "data-key": needsToken() ? "token" : address.view }, body()));
  document.getElementById("token")?.focus();
}

function body() {
  if (needsToken()) return tokenForm(token.get() !== null);
  if (content.answer) return view().draw(content.answer, { address, status: status.answer, cluster: cluster() });
  if (status.error || content.error) return empty("There is nothing to show yet.");
  if (status.answer && !address.query.cluster) {
    return empty("No cluster is open. One appears here as soon as a bridge or a producer has sent its first event.");
  }
  return empty(view().whileReading ?? "Asking the worker…");
}

function startAnew() {
  status.clear();
  content.clear();
  refresh();
}

const ACTIONS = {
  skip: () => main.focus(),
  refresh,
  freeze() {
    isFrozen = !isFrozen;
    drawFrame();
  },
  forget() {
    token.forget();
    startAnew();
  },
};

document.addEventListener("click", ({ target }) => ACTIONS[target.closest("button")?.id]?.());
document.addEventListener("change", ({ target }) => {
  if (target.id === "cluster")
    location.hash = address.to(view().isInMenu ? address.view : "", { cluster: target.value });
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  document.getElementById("pod")?.focus();
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  const field = event.target.querySelector("input");
  const text = field.value.trim();
  if (field.id === "token") {
    token.keep(text);
    startAnew();
  } else if (field.id === "pod") {
    const pod = text.includes("/") ? text : `${address.query.namespace || "default"}/${text}`;
    location.hash = address.to("why", { pod });
  } else {
    location.hash = address.with({ [field.id]: text, offset: null });
  }
});
document.addEventListener("visibilitychange", tick);
addEventListener("hashchange", onAddress);
setInterval(tick, TICK_MS);
refresh();
draw();
