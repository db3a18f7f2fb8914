"""Shows the story: headings, sentences, Decisions and the nodes' load."""

from collections import Counter
from collections.abc import Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from streams.demo.cluster import Cluster, Pod
from streams.demo.manifests import GPU, Json, key_of
from streams.demo.scheduler import Scheduler, read_series

_READING_SECONDS = 0.35
_BAR_CELLS = 14
_HOT_SHARE = 0.65  # LoadAwareScheduling's default threshold


class Stage:
    """On a terminal it leaves time to read, while the cluster runs on."""

    def __init__(self, console: Console, cluster: Cluster[Scheduler]) -> None:
        self.cluster = cluster
        self._console = console

    def with_cluster(self, cluster: Cluster[Scheduler]) -> "Stage":
        return Stage(self._console, cluster)

    def heading(self, text: str) -> None:
        self._console.print()
        self._console.print(Text(text, "bold cyan"))

    async def say(self, text: str) -> None:
        await self._show(Text(text))

    async def conclude(self, text: str) -> None:
        await self._show(Text(text, "bold"))

    async def show_decision(self, *decisions: Json) -> None:
        lines = Table.grid(padding=(0, 1))
        lines.add_column(no_wrap=True)
        lines.add_column(no_wrap=True)
        for decision in decisions:
            placed = decision["status"] == "Scheduled"
            lines.add_row(
                Text(key_of(decision["pod"])),
                Text(decision["status"], "green" if placed else "yellow"),
                Text(f"on {decision['node']}" if placed else decision["message"]),
            )
        await self._show(lines, indent=4)

    async def show_evictions(self, evictions: Sequence[Json]) -> None:
        lines = (
            Text.assemble(key_of(each["pod"]), (" Eviction ", "magenta"), f"from {each['node']} ({each['reason']})")
            for each in evictions
        )
        await self._show(Text("\n").join(lines), indent=4)

    async def show_nodes(self, newcomers: Sequence[Pod]) -> None:
        """Load is as Moorline's own metrics give it."""
        metrics = self.cluster.scheduler.scrape()
        reported = read_series(metrics, "moorline_node_usage_ratio", by="node", resource="cpu")
        estimated = read_series(metrics, "moorline_node_estimated_usage_ratio", by="node", resource="cpu")
        ages = read_series(metrics, "moorline_node_metric_age_seconds", by="node")
        placed = Counter(pod.node for pod in newcomers)
        table = Table(box=None, header_style="dim", pad_edge=False)
        for title in ("node", "requested", "reported", "estimated", "CPU", "report age", "new pods"):
            table.add_column(title, justify="left" if title in ("node", "CPU") else "right", no_wrap=True)
        for name, node in self.cluster.nodes.items():
            requested = sum(pod.cpu_milli for pod in self.cluster.pods_on(node)) / (node.cores * 1000)
            table.add_row(
                name,
                *(_percent(share) for share in (requested, reported.get(name), estimated.get(name))),
                self._bar(reported.get(name, 0), estimated.get(name, 0)),
                Text(f"{ages[name]:.0f} s" if name in ages else "-", "dim" if node.agent_alive else "bold yellow"),
                Text(f"+{placed[name]}", "bold green") if placed[name] else Text("0", "dim"),
            )
        await self._show_table(table)

    async def show_quotas(self) -> None:
        """In GPUs, as Moorline's own metrics give them."""
        await self.cluster.scheduler.catch_up()
        metrics = self.cluster.scheduler.scrape()
        amounts = {
            field: read_series(metrics, "scheduler_elastic_quota_status", by="name", resource=GPU, field=field)
            for field in ("min", "max", "request", "runtime", "used")
        }
        table = Table("quota (GPUs)", box=None, header_style="dim", pad_edge=False)
        for field in amounts:
            table.add_column(field, justify="right")
        for name in sorted(amounts["min"]):
            table.add_row(name, *(f"{by_name[name]:.0f}" for by_name in amounts.values()))
        await self._show_table(table)

    async def _show_table(self, table: Table) -> None:
        self._console.print()
        await self._show(table)
        self._console.print()

    def _bar(self, reported: float, estimated: float) -> Text:
        solid, shaded = (min(_BAR_CELLS, round(share * _BAR_CELLS)) for share in (reported, estimated))
        marks = "█▒·" if self._console.is_terminal and self._console.encoding.startswith("utf") else "#+."
        load = marks[0] * solid + marks[1] * (shaded - solid)
        rest = marks[2] * (_BAR_CELLS - len(load))
        return Text.assemble((load, "red" if reported > _HOT_SHARE else "green"), (rest, "dim"))

    async def _show(self, what: RenderableType, indent: int = 2) -> None:
        # Line by line, because rich fills a padded block out with spaces.
        for segments in self._console.render_lines(Padding(what, (0, 0, 0, indent), expand=False), pad=False):
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            self._console.print(line)
        if self._console.is_terminal:
            await self.cluster.run_for(_READING_SECONDS)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"
