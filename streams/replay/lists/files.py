"""The status and the lists at the end of a history, in the JSON that a worker gives."""

from collections.abc import Iterable

import msgspec

from streams.engine.apply.feed import is_removed
from streams.engine.base.stages import run_to_end
from streams.model.base.times import format_time
from streams.replay.inputs import DEFAULT_CLUSTER
from streams.replay.lists.evictions import LatestEvictions
from streams.replay.lists.pages import Json, in_namespace, page_of, read_list, unknown_cluster
from streams.replay.lists.pending import add_messages
from streams.replay.lists.status import read_status
from streams.replay.run import Replay


class Replayed:
    """For an unknown cluster, an answer has only `error` and `clusters`."""

    def __init__(self, replay: Replay, files: Iterable[str]) -> None:
        """Raises what `Replay.run` does."""
        self._evictions = LatestEvictions()
        for records in replay.run(files):
            self._evictions.note(records)
        self._engines = {
            name: engine for name, engine in sorted(replay.engines.items()) if not is_removed(engine.cluster)
        }

    def status(self, cluster: str | None) -> Json:
        if cluster is not None and cluster not in self._engines:
            return unknown_cluster(cluster, self._engines)
        engines = [engine for name, engine in self._engines.items() if cluster in (None, name)]
        items = [run_to_end(read_status(engine, None)) for engine in engines]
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
        decoded: Json = msgspec.json.decode(msgspec.json.encode(answer))
        return decoded
