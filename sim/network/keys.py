"""Sorting and grouping 64-bit keys. Those of threads and routes come in long runs, which a stable sort merges."""

import numpy as np

from meshcc.sim.network.loads import Counts


def sort_keys(keys: Counts) -> Counts:
    return np.sort(keys, kind="stable")


def find_run_starts(keys: Counts) -> Counts:
    """Returns the index at which each run of equal keys starts."""
    is_new = np.ones(len(keys), np.bool_)
    np.not_equal(keys[1:], keys[:-1], out=is_new[1:])
    return np.flatnonzero(is_new)


def count_keys(keys: Counts) -> tuple[Counts, Counts]:
    """Returns the distinct keys in ascending order, and their counts."""
    ordered = sort_keys(keys)
    starts = find_run_starts(ordered)
    return ordered[starts], np.diff(starts, append=len(ordered))
