"""The status and the lists at the end of a history, in the JSON that a worker gives."""

from collections.abc import Iterable

import msgspec

from streams.engine.apply.feed import is_removed
from streams.engine.base.stages import run_to_end
from streams.model.base.times import format_time
from streams.model.events import PolicyChange
from streams.model.records import EvictionPlan
from streams.replay.inputs import DEFAULT_CLUSTER
from streams.replay.lists.evictions import LatestEvictions
from streams.replay.lists.pages import Json, in_namespace, page_of, read_list, unknown_cluster
from streams.replay.lists.pending import add_messages
from streams.replay.lists.status import read_status
from streams.replay.run import Replay
from streams.telemetry.reading import policy_checksum


class Replayed:
    """For an unknown cluster, an answer has only `error` and `clusters`."""

    def __init__(self, replay: Replay, files: Iterable[str]) -> None:
        """Raises what `Replay.run` does."""
        self._config = replay.config
        self._evictions, self._plans = LatestEvictions(), LatestEvictions(EvictionPlan)
        for records in replay.run(files):
            self._evictions.note(records)
            self._plans.note(records)
        self._engines = {
            name: engine for name, engine in sorted(replay.engines.items()) if not is_removed(engine.cluster)
        }

    def status(self, cluster: str | None) -> Json:
        if cluster is not None and cluster not in self._engines:
            return unknown_cluster(cluster, self._engines)
        engines = [engine for name, engine in self._engines.items() if cluster in (None, name)]
        items = [run_to_end(read_status(engine, None)) for engine in engines]
        for item in items:
            if self._config and item["policy"]:  # an engine follows it even where the files hold no POLICY event
                item["policy"]["checksum"] = policy_checksum(PolicyChange(self._config.json))
        now = format_time(max(engine.now_us for engine in engines)) if engines else None
        return {"now": now, "workers": [], "missingPartitions": [], "busy": []} | page_of(items, 0, len(items))

    def list(self, name: str, cluster: str | None, namespace: str | None, limit: int | None) -> Json:
        unnamed = next(iter(self._engines)) if len(self._engines) == 1 else DEFAULT_CLUSTER
        if (engine := self._engines.get(cluster or unnamed)) is None:
            return unknown_cluster(cluster, self._engines)
        items = in_namespace(run_to_end(read_list(name, engine, self._evictions)), namespace)
        page, time = page_of(items, 0, limit or len(items)), format_time(engine.now_us)
        if name == "pending":
            run_to_end(add_messages(engine, page["items"]))
        answer = {"cluster": engine.cluster.name, "time": time, "now": time, "trouble": None} | page
        if name == "evictions":
            plans = in_namespace(self._plans.of(engine.cluster.name), namespace)
            answer["planned"] = page_of(plans, 0, limit or len(plans))
        decoded: Json = msgspec.json.decode(msgspec.json.encode(answer))
        return decoded
