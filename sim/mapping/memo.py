"""Caches the results of planning. Launches that differ in one argument or buffer share most of them."""

import threading
from collections.abc import Callable, Hashable
from typing import Any

from cachetools import LRUCache

_MAX_BYTES = 512 << 20
_MIN_BYTES = 64 << 10  # that an entry counts as

_entries: LRUCache[Hashable, tuple[Any, int]] = LRUCache(_MAX_BYTES, getsizeof=lambda entry: entry[1])
_lock = threading.RLock()


def get_or_compute[Made](key: Hashable, compute: Callable[[], Made], estimate_bytes: Callable[[Made], int]) -> Made:
    """The result of `compute` must depend only on `key`."""
    with _lock:
        if key in _entries:
            result, _ = _entries[key]
            return result
        result = compute()
        if (needed := max(estimate_bytes(result), _MIN_BYTES)) <= _MAX_BYTES // 2:
            _entries[key] = result, needed
        return result
