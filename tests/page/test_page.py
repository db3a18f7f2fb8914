"""The page of a real worker, in real Chromium."""

import uuid
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest

from streams.demo.manifests import GPU, POD_GROUP, QUOTA_NAME, controlled_by, hyper_node, node, pod, pod_group, quota
from streams.demo.processes import free_ports
from streams.demo.worker import WorkerProcess
from tests.pipeline.installation import Installation, eventually

TOKEN = "open-sesame"
MARKUP = "\"'><img src=stray onerror=document.title='broken'>&amp;<!--#?%"
UNPRINTABLE, SPELT_OUT = "\x1b[2J\u202e", "\\u001b[2J\\u202e"

# The page's timer is replaced, so that a test says when a minute has passed, and waits for none.
# Its requests are counted, and the last answer of /why is kept.
OWN_CLOCK = """
    let skippedMs = 0, tick;
    const realNow = performance.now.bind(performance);
    performance.now = () => realNow() + skippedMs;
    window.setInterval = (callback) => (tick = callback);
    window.pass = (seconds) => ((skippedMs += seconds * 1000), tick());
    const realFetch = fetch;
    window.fetches = 0;
    window.fetch = async (route, options) => {
        fetches++;
        const response = await realFetch(route, options);
        if (route.startsWith("why")) window.lastWhy = await response.clone().json();
        return response;
    };
"""


def fill_marked_up_cluster(site):
    """Every name and message has markup in it. One quota has borrowed, and has had to give some back."""
    nodes = [f"{MARKUP}n{number}" for number in range(2)]
    objects = [node(name, resources={GPU: "4"}) for name in nodes]
    objects += [hyper_node(f"{MARKUP}rack{number}", 1, [name]) for number, name in enumerate(nodes)]
    objects += [quota(f"{MARKUP}{team}", {GPU: "4"}, {GPU: "8"}) for team in ("taker", "giver")]
    group = pod_group(f"{MARKUP}gang", 2)
    group["metadata"]["namespace"] = MARKUP

    def gpu_pod(name, team, gpus, labels=(), **spec):
        labels = {QUOTA_NAME: MARKUP + team, **dict(labels)}
        return pod(MARKUP + name, namespace=MARKUP, labels=labels, resources={GPU: gpus}, **spec)

    for number, name in enumerate(nodes):
        objects.append(gpu_pod(f"member{number}", "taker", "3", {POD_GROUP: f"{MARKUP}gang"}, nodeName=name))
        objects.append(gpu_pod(f"victim{number}", "taker", "1", nodeName=name))
    odd = pod("odd", namespace=MARKUP, resources={f"example.com/{MARKUP}": "1"})
    odd["metadata"] |= controlled_by(MARKUP + UNPRINTABLE, kind=MARKUP)
    site.send("pods", {"kind": "List", "items": [*objects, group, odd, gpu_pod("owner", "giver", "1")]}, cluster=MARKUP)
    site.wait_for(MARKUP, f"{MARKUP}owner", "Preempting")


def fill_large_cluster(site):
    """It has one node more than a page of the route holds, and three pages of the table of workloads."""
    events = [node(f"n{number}") for number in range(5001)]
    events += [pod(f"job-{number:03}", "99", namespace=f"team-{number % 2}") for number in range(120)]
    site.send_many("pods", events, "large")
    site.wait_for("large", "job-119", "UnschedulableAndUnresolvable")


@pytest.fixture(scope="module")
def site(broker, tmp_path_factory):
    token_file = tmp_path_factory.mktemp("token") / "token"
    token_file.write_text(TOKEN)
    with Installation(broker, f"test-{uuid.uuid4().hex[:8]}.") as site:
        site.http = site.worker("--http-token-file", token_file).wait_ready().http
        fill_marked_up_cluster(site)
        fill_large_cluster(site)
        yield site


@pytest.fixture
def visit(browser, site):
    @contextmanager
    def visit(view, **query):
        with browser.tab(f"http://{site.http}/#/{view}?{urlencode(query)}", OWN_CLOCK) as tab:
            tab.wait_for("wants a token")
            tab.enter(TOKEN)
            tab.wait_for("Forget the token")
            yield tab
            assert tab.faults() == []

    return visit


def test_it_asks_for_the_token_and_keeps_it_out_of_every_address(browser, site):
    with browser.tab(f"http://{site.http}/#/pending?cluster=large") as tab:
        tab.wait_for("wants a token")
        tab.enter("wrong")
        tab.wait_for("refused that token")
        tab.run("document.getElementById('token').select()")
        tab.enter(TOKEN)
        tab.wait_for("120 workloads")

        tab.call("Page.navigate", url=f"http://{site.http}/?anew#/pending?cluster=large")
        tab.wait_for("120 workloads")

        assert TOKEN not in tab.run("location.href + document.documentElement.outerHTML + document.cookie")
        assert [url for url in tab.requests() if TOKEN in url or not url.startswith(f"http://{site.http}/")] == []
        tab.click("Forget the token")
        tab.wait_for("wants a token")
        assert "job-" not in tab.texts("body")[0]


def test_every_view_shows_markup_as_text(visit):
    expected = {
        "Overview": f"{MARKUP}taker borrows 4 from {MARKUP}giver",
        "Waiting": f"{MARKUP}/{MARKUP}{SPELT_OUT} {MARKUP}, 1 pod",
        "Quotas": f"{MARKUP}giver 0 4 8 1 1 lends 4",
        "Nodes": f"{MARKUP}rack1 {MARKUP}n1",
        "Gangs": f"{MARKUP}rack0 tier 1, 1 node {MARKUP}/{MARKUP}gang 1 of 2",
        "Evictions": f"{MARKUP}/{MARKUP}owner QuotaReclaim",
    }
    with visit("", cluster=MARKUP) as tab:
        for title, words in expected.items():
            tab.click(title)
            tab.wait_for(title, "h1")
            assert words in tab.texts("main")[0]
            assert tab.run("document.title") == f"{title} · {MARKUP} · Moorline"
            assert tab.run("document.images.length") == 1, "the logo"
        assert [text.lower() for text in tab.texts("th")][-3:] == ["node", "to", "message"]

        tab.click("Waiting")
        tab.click(f"{MARKUP}/{MARKUP}{SPELT_OUT}")
        tab.wait_for(f"{MARKUP}/odd in cluster {MARKUP} is waiting", "h1")
        assert f"Insufficient example.com/{MARKUP}" in tab.texts("td")
        assert not [url for url in tab.requests() if url.endswith("/stray")]


SUBJECTS = {
    "pod": {"pod": f"{MARKUP}/{MARKUP}owner"},
    "unknown pod": {"pod": f"{MARKUP}/od"},
    "gang": {"gang": f"{MARKUP}/{MARKUP}gang"},
    "quota": {"quota": f"{MARKUP}giver"},
}


@pytest.mark.parametrize("subject", SUBJECTS.values(), ids=SUBJECTS)
def test_why_has_every_word_of_the_commands_text(visit, subject):
    with visit("why", cluster=MARKUP, **subject) as tab:
        tab.wait_for("See also")
        lines = tab.run("lastWhy.lines")

        def words(texts):
            return [word.rstrip(":") for text in texts for word in text.split()]

        assert words(tab.texts("h1, .why")) == words(lines)


def test_a_victims_why_leads_to_the_pod_that_took_its_place_and_is_asked_once(visit):
    with visit("evictions", cluster=MARKUP) as tab:
        tab.wait_for("QuotaReclaim")
        tab.click(tab.texts("td a")[0])
        tab.wait_for("See also")

        tab.wait_for("Release")
        assert tab.run("fetches = 0; pass(60); fetches") == 1, "only /status"
        tab.click(f"{MARKUP}/{MARKUP}owner")
        tab.wait_for("is waiting: Preempting", "h1")


def test_long_lists_are_paged_and_each_page_has_a_link(visit):
    with visit("pending", cluster="large") as tab:
        tab.click("Last")
        tab.wait_for("101\u2013120 of 120")
        assert len(tab.texts("tbody tr")) == 20
        assert tab.run("location.hash") == "#/pending?cluster=large&offset=100"

        tab.run("document.getElementById('namespace').focus()")
        tab.enter("team-1")
        tab.wait_for("60 workloads in namespace team-1")
        assert tab.run("location.hash") == "#/pending?cluster=large&namespace=team-1"

        tab.click("Nodes")
        tab.wait_for("5,001 nodes")
        assert tab.run("new Set([...document.querySelectorAll('.tile')].map((it) => it.href)).size") == 5001
        assert len(tab.texts("tbody tr")) == 50


def test_the_keyboard_reaches_a_why_and_a_refresh_leaves_the_focus_alone(visit):
    with visit("pending", cluster="large", namespace="team-0") as tab:
        tab.wait_for("60 workloads")
        tab.run("document.getElementById('skip').focus()")
        tab.press("Enter")
        for _ in ("the filter", "Next", "Last", "the first workload"):
            tab.press("Tab")
        assert tab.texts(":focus") == ["team-0/job-000"]

        tab.run("document.querySelector('td').firstChild.data = 'outdated'; pass(60)")
        tab.wait_until(lambda: "outdated" not in tab.texts("td"))
        tab.press("Enter")
        tab.wait_for("team-0/job-000 in cluster large is waiting", "h1")

        tab.press("/")
        tab.enter("job-002")
        tab.wait_for("team-0/job-002 in cluster large is waiting", "h1")


def test_it_asks_nothing_while_hidden_or_frozen(visit):
    with visit("evictions", cluster="large") as tab:

        def fetches_in_a_minute():
            return tab.run("fetches = 0; pass(60); fetches")

        def set_hidden(is_hidden):
            tab.run(f"Object.defineProperty(document, 'hidden', {{value: {is_hidden}, configurable: true}})")

        tab.wait_for("No pod was evicted")
        tab.wait_for("Release")
        set_hidden("true")
        assert fetches_in_a_minute() == 0
        set_hidden("false")
        tab.click("Freeze")
        assert fetches_in_a_minute() == 0
        tab.click("Freeze")
        assert tab.run("fetches = 0; pass(60); pass(60); fetches") == 2, "/status and the list, each once at a time"


def test_light_and_dark_and_a_phones_width(visit):
    with visit("overview", cluster=MARKUP) as tab:
        lightness = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"
        tab.prefer("light")
        assert int(tab.run(lightness)) > 200
        tab.prefer("dark")
        assert int(tab.run(lightness)) < 50

        tab.resize(390, 800)
        for title in ("Overview", "Waiting", "Quotas", "Nodes", "Gangs", "Evictions"):
            tab.click(title)
            tab.wait_for(title, "h1")
            assert tab.run("document.documentElement.scrollWidth") <= 390, title


def test_a_mistyped_cluster_is_an_error_and_the_known_ones_can_be_chosen(visit):
    with visit("pending", cluster="larg") as tab:
        tab.wait_for("The worker cannot show this.", "[role=alert]")
        tab.wait_for("large", "option")
        tab.run("cluster.value = 'large'; cluster.dispatchEvent(new Event('change', {bubbles: true}))")
        tab.wait_for("120 workloads")
        assert tab.texts("[role=alert]") == [""]


def test_it_says_when_the_worker_is_away_and_recovers_by_itself(browser, broker, prefix):
    with (
        WorkerProcess(broker.address, prefix, "--partitions", "2", port=free_ports(1)[0]) as worker,
        browser.tab(f"http://{worker.wait_ready().http}/", OWN_CLOCK) as tab,
    ):

        def in_time(words, selector="body"):
            eventually(lambda: (tab.run("pass(60)"), words in " ".join(tab.texts(selector)))[1])

        tab.wait_for("No cluster is open.")
        Installation(broker, prefix).send("pods", pod("web"), {"type": "PAUSE"}, cluster="east")
        in_time("`moorline pause` was sent", "[role=alert]")
        in_time("default/web")
        assert tab.run("location.hash") == "#/overview?cluster=east"

        worker.stop()
        in_time("The worker does not answer. The connection failed. What you see is from", "[role=alert]")
        assert "default/web" in tab.texts("main.outdated")[0]
        assert tab.run("document.title").startswith("No answer")

        worker.start()
        in_time("default/web", "main:not(.outdated)")
        assert "does not answer" not in tab.texts("body")[0]


def test_the_browser_keeps_the_files_until_they_change(visit):
    with visit("evictions", cluster="large") as tab:
        again = """fetch("page/main.js").then(({headers}) =>
            fetch("page/main.js", {headers: {"If-None-Match": headers.get("ETag")}})).then((it) => it.status)"""
        assert tab.run(again) == 304
