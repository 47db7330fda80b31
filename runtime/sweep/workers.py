"""Runs points in parallel, locally or on a Dask cluster. Both yield each point with its cells as it ends."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

import contextlib
from asyncio import CancelledError
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from queue import Empty, SimpleQueue
from typing import Any

lazy import distributed

from meshcc.runtime.errors import warn
from meshcc.runtime.sweep.job import Job, Point, run_point, stop_points
from meshcc.sim.support.errors import InputError

Results = Generator[tuple[Point, dict[str, object]]]

_POLL_SECONDS = 1


def run_locally(job: Job, points: Sequence[Point], jobs: int) -> Results:
    """Each thread only waits for a process."""
    pool = ThreadPoolExecutor(jobs)
    futures = {pool.submit(run_point, job, point): point for point in points}
    try:
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        stop_points(job.token)
        pool.shutdown(cancel_futures=True)


def _iterate_completed(client: Any, futures: Iterable[Any]) -> Iterator[Any]:
    """Yields `futures` as they end. It warns if there are no workers, but waits, since a cluster may start them on
    demand.
    """
    ended: SimpleQueue[Any] = SimpleQueue()
    pending = set(futures)
    for future in pending:
        future.add_done_callback(ended.put)
    had_workers = True
    while pending:
        try:
            future = ended.get(timeout=_POLL_SECONDS)
        except Empty:
            has_workers = bool(client.nthreads())
            if had_workers and not has_workers:
                warn(f"mesh-sweep: the cluster at {client.scheduler.address} has no workers; waiting for one")
            had_workers = has_workers
        else:
            pending.remove(future)
            yield future


def run_on_cluster(job: Job, points: Sequence[Point], address: str) -> Results:
    """The scheduler hands a lost worker's points to the others."""
    try:
        client: Any = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"error: cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        futures = {client.submit(run_point, job, point, pure=False): point for point in points}
        try:
            for future in _iterate_completed(client, futures):
                yield futures[future], _get_cells(future)
        finally:
            # Cancelling keeps a point from starting, and does not stop one that has.
            with contextlib.suppress(OSError, RuntimeError):  # the scheduler may be gone
                client.cancel(list(futures))
                client.run(stop_points, job.token, on_error="ignore")


def _get_cells(future: Any) -> dict[str, object]:
    try:
        return future.result()
    except (Exception, CancelledError) as error:
        return {"status": "worker error", "reason": f"{type(error).__name__}: {error}"}
