"""Where `status` and `get` look: at a running worker, or at the end of files. Both give the same JSON."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import click

from streams.cli.flags.files import check_config_has_files
from streams.cli.flags.kafka import check_cluster
from streams.cli.flags.worker import Worker, worker_flags
from streams.cli.messages import load_config_or_stop, stop, stopping_at_bad_files, warn

Json = dict[str, Any]
_Command = Callable[..., None]

_PAGE_FIELDS = {"now", "total", "next", "items"}
_LARGEST_PAGE = 5000
_GONE = 410
_MOST_TRIES = 3


class Source(Protocol):
    """An answer has all its pages. Whatever goes wrong ends the command, with a line that says why."""

    arguments: Sequence[str]  # that make another command look at the same place

    def status(self, cluster: str | None) -> Json: ...

    def list(self, name: str, cluster: str | None, namespace: str | None, limit: int | None) -> Json: ...


class _AtWorker:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self.arguments = worker.arguments

    def status(self, cluster: str | None) -> Json:
        query = {"cluster": cluster, "limit": _LARGEST_PAGE}
        answer = self._worker.ask("/status", query, fields=_PAGE_FIELDS)
        while answer["next"] is not None:
            page = self._worker.ask("/status", query | {"offset": answer["next"]}, fields=_PAGE_FIELDS)
            answer |= {"next": page["next"]} | {field: answer[field] + page[field] for field in ("items", "busy")}
        return answer

    def list(self, name: str, cluster: str | None, namespace: str | None, limit: int | None) -> Json:
        query = {"cluster": cluster, "namespace": namespace}
        tries = (self._one_reading(f"/lists/{name}", query, limit) for _ in range(_MOST_TRIES))
        if (answer := next(filter(None, tries), None)) is None:
            stop(
                ["moorline: the list keeps being read anew before its last page; narrow it with --namespace or --limit"]
            )
        return answer

    def _one_reading(self, route: str, query: Json, limit: int | None) -> Json | None:
        """None if the worker has dropped the reading between two pages."""
        answer = self._worker.ask(
            route, query | {"limit": min(limit or _LARGEST_PAGE, _LARGEST_PAGE)}, fields=_PAGE_FIELDS
        )
        query = query | {"cluster": answer["cluster"], "at": answer["time"]}
        while answer["next"] is not None and (left := (limit or answer["total"]) - len(answer["items"])) > 0:
            status, page = self._worker.request(
                route, query | {"offset": answer["next"], "limit": min(left, _LARGEST_PAGE)}
            )
            if status == _GONE:
                return None
            answer["items"] += self._worker.checked(status, page, _PAGE_FIELDS)["items"]
            answer["next"] = page["next"]
        return answer


class _InFiles:
    def __init__(self, files: tuple[str, ...], config: str | None) -> None:
        from streams.replay.lists.files import Replayed
        from streams.replay.run import Replay

        self.arguments: Sequence[str] = [*files, *(() if config is None else ("--config", config))]
        with stopping_at_bad_files():
            self._replayed = Replayed(Replay(warn, None if config is None else load_config_or_stop(config)), files)

    def status(self, cluster: str | None) -> Json:
        return _checked(self._replayed.status(cluster))

    def list(self, name: str, cluster: str | None, namespace: str | None, limit: int | None) -> Json:
        return _checked(self._replayed.list(name, cluster, namespace, limit))


def _checked(answer: Json) -> Json:
    if "error" in answer:
        stop([f"moorline: {answer['error']}"])
    return answer


def source_flags(command: _Command) -> _Command:
    """Adds the files and the flags, and calls the command with a `source`, `cluster`, `namespace` and `output`."""

    @click.argument(
        "files", nargs=-1, metavar="[FILE...]", type=click.Path(exists=True, dir_okay=False, allow_dash=True)
    )
    @worker_flags
    @click.option("--config", metavar="FILE", help="A KubeSchedulerConfiguration. It overrides any in the files.")
    @click.option("--cluster", metavar="NAME", callback=check_cluster, help="Needed only if there are several.")
    @click.option("-n", "--namespace", metavar="NAME", help="Show only this namespace's workloads. Default: all.")
    @click.option("-o", "--output", type=click.Choice(["text", "json"]), default="text", show_default=True)
    @functools.wraps(command)
    def looking(
        files: tuple[str, ...], worker: Worker, config: str | None, namespace: str | None, **others: Any
    ) -> None:
        if files and worker.is_named:
            raise click.UsageError("Give either --worker HOST:PORT or FILEs, not both.")
        check_config_has_files(config, files)
        source = _InFiles(files, config) if files else _AtWorker(worker)
        command(source=source, namespace=namespace or None, **others)

    return looking
