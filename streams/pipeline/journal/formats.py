"""The format of what the workers store. Every journal record and table row carries its version as a header."""

from urllib.parse import quote

from aiokafka import ConsumerRecord

from streams.kafka.connection import KafkaProblem

FORMAT = 2
FORMAT_HEADERS = [("format", b"%d" % FORMAT)]
_AS_FETCHED = tuple(FORMAT_HEADERS)


def key_prefix(cluster: str) -> bytes:
    """How the keys of a cluster's rows begin."""
    return quote(cluster, safe="").encode() + b"/"


def check_format(record: ConsumerRecord) -> None:
    """A release reads its own format and every earlier one."""
    if record.headers == _AS_FETCHED:
        return
    version = dict(record.headers).get("format") or b""
    if not version.isdigit():
        raise KafkaProblem(f"{locate(record)} has no format header, so Moorline did not write it")
    if int(version) > FORMAT:
        raise KafkaProblem(
            f"{locate(record)} has format {int(version)}, but this release reads format {FORMAT}; run a newer release"
        )


def locate(record: ConsumerRecord) -> str:
    return f"offset {record.offset} of topic {record.topic}, partition {record.partition}"
