"""What is remembered of a node: its hot reports in a row, and its part in recent moves. Most nodes have no row."""

from collections.abc import Container

from msgspec import Struct, convert, to_builtins
from msgspec.structs import replace

from streams.engine.base.timers import Timers
from streams.engine.cluster.cluster import Cluster
from streams.model.kinds.node.objects import Report
from streams.plugins.load_aware.rebalance.args import Args
from streams.plugins.load_aware.rebalance.heat import Heat

_NOTES = "rebalance/node/"


class NodeRow(Struct, frozen=True, rename="camel", omit_defaults=True):
    streak: int = 0
    is_source: bool = False  # its streak was long enough, and no cycle could act on that yet
    counted_us: int | None = None  # the time of the last report counted, if the stored one is older
    moves_ended_us: int | None = None  # it is settling until a report covers only the time since
    moved_from_us: int | None = None  # when it last began a move as a source; dropped after the cooldown


_NO_ROW = NodeRow()


class Streaks:
    def __init__(self, cluster: Cluster, args: Args, heat: Heat) -> None:
        self._cluster = cluster
        self._args = args
        self._heat = heat
        self._reports = cluster.all(Report)
        self._sources: set[str] = set()
        self.rows: dict[str, NodeRow] = {}
        self.cooldowns = Timers()
        for name, note in cluster.store.notes_under(_NOTES).items():
            is_there = cluster.nodes.known(name) or name in self._reports  # it may have gone while no plugin listened
            self._put(name, self._not_in_the_future(convert(note, NodeRow)) if is_there else _NO_ROW)
        self.end_cooldowns()  # a new policy may have shortened them

    def row(self, node_name: str) -> NodeRow:
        return self.rows.get(node_name, _NO_ROW)

    def settling(self) -> list[str]:
        """The nodes whose moves have ended, and that have had no report of the time since."""
        return [name for name, row in self.rows.items() if row.moves_ended_us is not None]

    def recent_sources(self) -> list[str]:
        return [name for name, row in self.rows.items() if row.moved_from_us is not None]

    def count(self, node_name: str, before_us: int | None, moving: Container[str]) -> None:
        """After a batch that changed the node's report, which was of this time. `moving` has the open moves' nodes."""
        report, row = self._reports.get(node_name), self.rows.get(node_name)
        last_us = row.counted_us if row and row.counted_us is not None else before_us
        if report is None:
            self._edit(node_name, streak=0, is_source=False, counted_us=None)
        elif report.updated_us is None or (last_us is not None and report.updated_us <= last_us):
            self._pass_over(node_name, report.updated_us, last_us)
        elif node_name in moving or (row and not _is_after_moves(report.updated_us - report.interval_us, row)):
            self._edit(node_name, counted_us=None)
        elif (is_hot := self._heat.is_hot(node_name)) or row:
            streak = self.row(node_name).streak + 1 if is_hot else 0
            is_source = streak >= self._args.consecutive_abnormalities
            self._edit(node_name, streak=streak, is_source=is_source, counted_us=None, moves_ended_us=None)

    def _pass_over(self, node_name: str, updated_us: int | None, counted_us: int | None) -> None:
        """One report from a wrong clock must not keep all later ones from counting."""
        counted_us = counted_us and min(counted_us, self._cluster.now_us)
        is_older = counted_us is not None and (updated_us is None or updated_us < counted_us)
        self._edit(node_name, counted_us=counted_us if is_older else None)

    def take_sources(self) -> list[str]:
        """Each is a source for one cycle."""
        names = sorted(self._sources)
        for name in names:
            self._edit(name, is_source=False)
        return names

    def restart(self, node_name: str) -> None:
        self._edit(node_name, streak=0, is_source=False)

    def note_move_begun(self, source: str, target: str) -> None:
        self.restart(target)
        self._edit(source, streak=0, moved_from_us=self._cluster.now_us if self._args.cooldown_us else None)

    def note_move_ended(self, *node_names: str) -> None:
        for name in filter(self._cluster.nodes.known, node_names):
            self._edit(name, moves_ended_us=self._cluster.now_us)

    def end_cooldowns(self) -> None:
        for name in self.cooldowns.take_due(self._cluster.now_us):
            self._edit(name, moved_from_us=None)

    def forget(self, node_name: str) -> None:
        self._put(node_name, _NO_ROW)

    def _not_in_the_future(self, row: NodeRow) -> NodeRow:
        """A broker's clock may have been wrong."""
        now_us = self._cluster.now_us
        ended_us, from_us = (each and min(each, now_us) for each in (row.moves_ended_us, row.moved_from_us))
        return replace(row, moves_ended_us=ended_us, moved_from_us=from_us)

    def _edit(self, node_name: str, **changes: int | None) -> None:
        self._put(node_name, replace(self.row(node_name), **changes))

    def _put(self, node_name: str, row: NodeRow) -> None:
        if row == _NO_ROW:
            self.rows.pop(node_name, None)
        else:
            self.rows[node_name] = row
        self._cluster.store.put_note(_NOTES + node_name, to_builtins(row) or None)
        (self._sources.add if row.is_source else self._sources.discard)(node_name)
        self.cooldowns.set(node_name, None if row.moved_from_us is None else row.moved_from_us + self._args.cooldown_us)


def _is_after_moves(covered_from_us: int, row: NodeRow) -> bool:
    return row.moves_ended_us is None or covered_from_us >= row.moves_ended_us
