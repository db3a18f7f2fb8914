"""The engine's gauges as Prometheus text.

A large cluster has tens of thousands of samples, too many for prometheus-client's objects. Hundreds are written
by one format call, and nothing is kept between scrapes.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice

from streams.engine.base.step import Gauge, Sample

_SAMPLES_PER_PIECE = 250
_HELP_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n"})
_LABEL_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", '"': r"\""})


def render_gauges(clusters: Mapping[str, Iterable[Gauge]]) -> Iterator[bytes]:
    """In pieces of about a millisecond's work."""
    # The format wants all samples of a family together, whichever cluster they come from.
    families: dict[str, list[tuple[str, Gauge]]] = {}
    for cluster, gauges in clusters.items():
        for gauge in gauges:
            families.setdefault(gauge.name, []).append((cluster, gauge))
    for family in families.values():
        text, sample_count = [_header(family[0][1])], 0
        for cluster, gauge in family:
            unread = iter(gauge.samples)
            while samples := list(islice(unread, _SAMPLES_PER_PIECE)):
                text.append(_lines(cluster, gauge, samples))
                if (sample_count := sample_count + len(samples)) >= _SAMPLES_PER_PIECE:
                    yield "".join(text).encode()
                    text, sample_count = [], 0
        yield "".join(text).encode()


def _header(gauge: Gauge) -> str:
    return f"# HELP {gauge.name} {gauge.help.translate(_HELP_ESCAPES)}\n# TYPE {gauge.name} gauge\n"


def _lines(cluster: str, gauge: Gauge, samples: list[Sample]) -> str:
    cluster_text = cluster.translate(_LABEL_ESCAPES).replace("%", "%%")
    other_labels = "".join(f',{label}="%s"' for label in gauge.labels)
    line = f'{gauge.name}{{cluster="{cluster_text}"{other_labels}}} %.14g\n'
    fields: list[str | float] = []
    for labels, value in _escaped(samples):
        fields += labels
        fields.append(value)
    return (line * len(samples)) % tuple(fields)


def _escaped(samples: list[Sample]) -> list[Sample]:
    """Kubernetes' names never need escaping, so one search of all the text usually settles it."""
    text = "".join(chain.from_iterable([labels for labels, _ in samples]))
    if not any(chr(special) in text for special in _LABEL_ESCAPES):
        return samples
    return [(tuple(label.translate(_LABEL_ESCAPES) for label in labels), value) for labels, value in samples]
