"""The readers that the page may ask for."""

import threading
from collections.abc import Iterable

from data_pipeline.errors import InputError
from models.explanation import explain
from models.reader import Reader, load


class Readers:
    """Opens each reader when it is first wanted. A request picks from `names`, and never names a path."""

    def __init__(self, names: Iterable[str]) -> None:
        self._locks = {name: threading.Lock() for name in names}
        self._open: dict[str, Reader] = {}
        self.names = list(self._locks)

    def get(self, name: str) -> Reader:
        if name not in self.names:
            raise InputError(f"the reader must be one of {', '.join(self.names)}")
        with self._locks[name]:
            if name not in self._open:
                reader = load(name)
                explain(reader, "Ready?", "Ready.")  # traces the graphs
                self._open[name] = reader
            return self._open[name]
