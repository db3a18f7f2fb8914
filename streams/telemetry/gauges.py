"""The engine's gauges as Prometheus text.

A large cluster has tens of thousands of samples, too many for prometheus-client's objects. Each family is written
by one format call, and nothing is kept between scrapes.
"""

from collections.abc import Iterable, Mapping
from itertools import chain

from streams.engine.step import Gauge

_HELP_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n"})
_LABEL_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", '"': r"\""})


def render_gauges(clusters: Mapping[str, Iterable[Gauge]]) -> bytes:
    # The format wants all samples of a family together, whichever cluster they come from.
    families: dict[str, list[str]] = {}
    for cluster, gauges in clusters.items():
        for gauge in gauges:
            families.setdefault(gauge.name, [_header(gauge)]).append(_samples(cluster, gauge))
    return "".join(chain.from_iterable(families.values())).encode()


def _header(gauge: Gauge) -> str:
    return f"# HELP {gauge.name} {gauge.help.translate(_HELP_ESCAPES)}\n# TYPE {gauge.name} gauge\n"


def _samples(cluster: str, gauge: Gauge) -> str:
    cluster_text = cluster.translate(_LABEL_ESCAPES).replace("%", "%%")
    other_labels = "".join(f',{label}="%s"' for label in gauge.labels)
    line = f'{gauge.name}{{cluster="{cluster_text}"{other_labels}}} %.14g\n'
    fields: list[str | float] = []
    for labels, value in _escaped(gauge.samples):
        fields += labels
        fields.append(value)
    return (line * len(gauge.samples)) % tuple(fields)


def _escaped(samples: list[tuple[tuple[str, ...], float]]) -> list[tuple[tuple[str, ...], float]]:
    """Kubernetes' names never need escaping, so one search of all the text usually settles it."""
    text = "".join(chain.from_iterable([labels for labels, _ in samples]))
    if not any(chr(special) in text for special in _LABEL_ESCAPES):
        return samples
    return [(tuple(label.translate(_LABEL_ESCAPES) for label in labels), value) for labels, value in samples]
