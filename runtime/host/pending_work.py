"""Decides whether a query reports work as pending that has already been simulated.

Work is simulated before its call returns, but a program may rely on long work still being pending afterwards. So work
that ends at least _MIN_SECONDS after the host's simulated time stays pending for that much real time, and a margin.

Every query still waits in simulated time, whatever it returns, so real time has no effect on the statistics.
"""

import math
import time

from meshcc.runtime.timeline import Timeline

_MIN_SECONDS = 1e-3
_MARGIN_SECONDS = 0.05
_MAX_FAILURE_COUNT = 100  # so that a polling loop ends at once


class PendingWork:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._last_work_time = -math.inf  # by time.monotonic
        self._failure_count = 0
        self._host_seconds = 0.0  # the host's simulated time, without the waits of the latest failed queries
        self._expected_wait_count = -1  # `Timeline.host_waits`, if only queries have waited since

    def record_work(self) -> None:
        self._last_work_time = time.monotonic()
        self._failure_count = 0

    def poll_completion(self, completion_seconds: float) -> bool:
        """Returns whether work that ends at `completion_seconds` is done. The caller must then wait for that time."""
        timeline = self._timeline
        if timeline.host_waits != self._expected_wait_count:
            self._host_seconds = timeline.host
        remaining_seconds = completion_seconds - self._host_seconds
        has_elapsed = time.monotonic() - self._last_work_time >= remaining_seconds + _MARGIN_SECONDS
        is_done = remaining_seconds < _MIN_SECONDS or has_elapsed or self._failure_count >= _MAX_FAILURE_COUNT
        self._expected_wait_count = timeline.host_waits + 1
        if is_done:
            self._host_seconds = max(self._host_seconds, completion_seconds)
        else:
            self._failure_count += 1
        return is_done
