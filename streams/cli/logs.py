"""The log of the commands that keep running."""

import logging

from streams.cli.messages import printable


class _OneLine(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))


def start_logging(verbose: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.INFO if verbose else logging.ERROR, handlers=[handler])
    logging.getLogger("streams").setLevel(logging.INFO)
    if verbose:
        logging.getLogger("aiokafka").setLevel(logging.INFO)
    # Faust logs its services' every step under the name of the module that subclasses them.
    logging.getLogger("streams.pipeline.hooks").setLevel(logging.root.level)
