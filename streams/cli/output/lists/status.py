"""The status, on one screen."""

from collections.abc import Iterator

from streams.cli.messages import printable
from streams.cli.output.lists.tables import table_of
from streams.cli.output.lists.words import Json, age
from streams.cli.output.outline import align
from streams.replay.plurals import count

MOST_IN_FULL = 3  # more clusters get one line each

_MOST_CAUSES = 4
_MOST_HOLDS = 3


def describe_status(answer: Json) -> list[str]:
    clusters, now = answer["items"], answer["now"]
    if len(clusters) > MOST_IN_FULL:
        blocks = [_one_line_each(clusters, now)]
    else:
        blocks = [list(_in_full(cluster, now)) for cluster in clusters]
    blocks += [list(_left_out(answer)), _workers(answer["workers"])]
    return [printable(line) for block in blocks if block for line in ("", *block)][1:]


def _in_full(cluster: Json, now: str) -> Iterator[str]:
    yield f"Cluster {cluster['name']}: {_state(cluster)}"
    facts = {
        "Stalled": [cluster["trouble"]] if cluster["trouble"] else [],
        "Paused": [pause["message"] for pause in cluster["paused"]],
        "Size": [f"{count(cluster['nodes'], 'node')}, {count(cluster['pods'], 'pod')}"],
        "Feed": _feed(cluster["feed"], now),
        "Policy": [_policy(cluster["policy"])],
        "Holds": _holds(cluster["holds"], now),
        "Waiting": _waiting(cluster),
    }
    rows = [["" if index else title, line] for title, lines in facts.items() for index, line in enumerate(lines)]
    yield from (f"  {line}" for line in align(rows))
    if cluster["longest"]:
        yield ""
        yield from (f"  {line}" for line in table_of("pending", cluster["longest"], now))


def _state(cluster: Json) -> str:
    if cluster["trouble"]:
        return "STALLED (Kafka)"
    if cluster["paused"]:
        return f"PAUSED ({', '.join(pause['cause'] for pause in cluster['paused'])})"
    return "in shadow" if cluster["policy"] and cluster["policy"]["shadow"] else "deciding"


def _feed(feed: Json, now: str) -> list[str]:
    times = {"last input": feed["lastInput"], "last heartbeat": feed["lastHeartbeat"]}
    return (
        [", ".join(f"{name} {age(time, now)} ago" for name, time in times.items() if time)]
        if any(times.values())
        else []
    )


def _policy(policy: Json | None) -> str:
    if policy is None:
        return "none yet"
    names = "every scheduler name" if policy["profiles"] == ["*"] else ", ".join(policy["profiles"])
    return f"{policy['checksum']}, for {names}"


def _holds(holds: Json, now: str) -> list[str]:
    if not holds["pods"]:
        return ["none"]
    old = f"{holds['old']:,} for over a minute; check the binder" if holds["old"] else "none for long"
    oldest = [
        f"{each['pod']} on {each['node']}, for {age(each['since'], now)}" for each in holds["oldest"][:_MOST_HOLDS]
    ]
    return [f"{count(holds['pods'], 'pod')} placed and not yet bound, {old}", *oldest]


def _waiting(cluster: Json) -> list[str]:
    waiting, gated = (
        cluster["waiting"],
        f", and {cluster['gated']:,} behind a scheduling gate" if cluster["gated"] else "",
    )
    lines = [f"{count(waiting['pods'], 'pod')}{gated}"]
    for cause in waiting["causes"][:_MOST_CAUSES]:
        lines.append(f"{cause['pods']:,} {cause['reason']} ({', '.join(cause['plugins'])})".removesuffix(" ()"))
    if others := sum(cause["pods"] for cause in waiting["causes"][_MOST_CAUSES:]):
        lines.append(f"{others:,} for other causes")
    return lines


def _one_line_each(clusters: list[Json], now: str) -> list[str]:
    rows = [["CLUSTER", "NODES", "WAITING", "OLD HOLDS", "LAST INPUT", "POLICY", "STATE"]]
    for cluster in clusters:
        counts = (f"{number:,}" for number in (cluster["nodes"], cluster["waiting"]["pods"], cluster["holds"]["old"]))
        policy = cluster["policy"]["checksum"] if cluster["policy"] else "-"
        rows.append([cluster["name"], *counts, age(cluster["feed"]["lastInput"], now), policy, _state(cluster)])
    return [*align(rows, range(1, 5)), "--cluster NAME shows one in full"]


def _left_out(answer: Json) -> Iterator[str]:
    for name in answer["busy"]:
        yield f"Cluster {name}: in a long cycle; ask again shortly"
    if missing := answer["missingPartitions"]:
        numbers = ", ".join(map(str, missing))
        yield f"No worker that answers has these journal partitions open, so their clusters are not shown: {numbers}"
    elif not answer["total"]:
        yield "There is no cluster. Each begins with its first input."


def _workers(workers: list[Json]) -> list[str]:
    rows = [
        [each["url"], each["release"] or "-", ",".join(map(str, each["partitions"])) or "-", each["trouble"] or "ready"]
        for each in workers
    ]
    return align([["WORKER", "RELEASE", "PARTITIONS", "STATE"], *rows]) if rows else []
