import threading
from collections import OrderedDict
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Cache(Generic[Value]):
    """Drops what was put longest ago, once the sizes add up to more than `capacity`."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._lock = threading.Lock()
        self._entries: OrderedDict[object, tuple[Value, int]] = OrderedDict()
        self._total = 0

    def get(self, key: object) -> Value | None:
        entry = self._entries.get(key)
        return entry[0] if entry else None

    def put(self, key: object, value: Value, size: int = 1) -> None:
        with self._lock:
            self._remove(key)
            self._entries[key] = (value, size)
            self._total += size
            # An entry that is too large stays by itself, since leaving it out would download it on every turn.
            while self._total > self._capacity and len(self._entries) > 1:
                self._remove(next(iter(self._entries)))

    def drop(self, key: object) -> None:
        with self._lock:
            self._remove(key)

    def _remove(self, key: object) -> None:
        if entry := self._entries.pop(key, None):
            self._total -= entry[1]
