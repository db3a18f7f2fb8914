"""Builds an engine from the checkpoint with which a history begins."""

from typing import cast

from streams.engine.base.step import Row, Table
from streams.engine.engine import Engine
from streams.model.events import Batch, Checkpoint
from streams.model.files.documents import UnreadableFile
from streams.plugins.registry import PLUGINS
from streams.policy import read_policy


def begins_with_checkpoint(batch: Batch) -> bool:
    return bool(batch.events) and isinstance(batch.events[0], Checkpoint)


def restore_engine(cluster: str, batch: Batch, *, explain: bool | str = False) -> Engine:
    """The engine as it stood after its cycle at the batch's time, under the policy that it had then.

    That cycle must not be run again. Raises UnreadableFile.
    """
    parts = [event for event in batch.events if isinstance(event, Checkpoint)]
    rows = (Row(cast(Table, table), key, value) for part in parts for table, key, value in part.rows)
    engine = Engine.restore(cluster, PLUGINS, read_policy, rows, explain=explain)
    if fault := engine.unreported_fault:
        raise UnreadableFile(f"the checkpoint of cluster {cluster!r} is damaged, or from another release: {fault}")
    return engine
