"""The work that a host program has submitted and that has not ended, and the order in which it starts.

Tasks start in the order of submission, so that statistics do not depend on how long host code takes. The exception is a
task that has *stalled*: a host function, or a kernel that polls memory, that has run for STALL_SECONDS. It is presumed
to wait for later work. Any task may then start that CUDA does not order after it.
"""

import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from meshcc.runtime.timeline import Ordering, Stream

STALL_SECONDS = 0.5


@dataclass(eq=False)
class Task:
    index: int  # in the order of submission
    stream: Stream
    prerequisites: list[Task]
    action: Callable[[], None] | None  # None for a blocked call, which its own thread continues
    is_host_function: bool = False
    is_running: bool = False
    is_done: bool = False
    # While it runs:
    stall_time: float = math.inf  # by time.monotonic
    is_exclusive: bool = True  # the next task's statistics could depend on whether it has ended


class TaskQueue:
    def __init__(self) -> None:
        self.tasks: dict[Stream, deque[Task]] = {}  # of each stream that has any
        self._indices = itertools.count()

    def list_last_tasks(self) -> list[Task]:
        return [tasks[-1] for tasks in self.tasks.values()]

    def list_prerequisites(self, stream: Stream) -> list[Task]:
        """Returns what the next work in `stream` waits for. The legacy and blocking streams wait for each other."""
        return [
            tasks[-1]
            for other, tasks in self.tasks.items()
            if other is stream or {other.ordering, stream.ordering} == {Ordering.LEGACY, Ordering.BLOCKING}
        ]

    def add_task(
        self, stream: Stream | None, action: Callable[[], None] | None, prerequisites: Iterable[Task] = ()
    ) -> Task:
        """Without a `stream`, no later task depends on it."""
        stream = stream or Stream(Ordering.NON_BLOCKING)
        task = Task(next(self._indices), stream, [*self.list_prerequisites(stream), *prerequisites], action)
        self.tasks.setdefault(stream, deque()).append(task)
        return task

    def finish_task(self, task: Task) -> None:
        task.is_done = True
        task.prerequisites.clear()
        self.tasks[task.stream].remove(task)
        if not self.tasks[task.stream]:
            del self.tasks[task.stream]

    def select_task(self) -> Task | None:
        """Returns the task that may start now, if any."""
        heads = [tasks[0] for tasks in self.tasks.values()]
        ready = [task for task in heads if not task.is_running and all(other.is_done for other in task.prerequisites)]
        if not ready:
            return None
        selected = min(ready, key=lambda task: task.index)
        now = time.monotonic()
        unstalled = [task for task in heads if task.is_running and now < task.stall_time]
        if not unstalled:
            return selected
        is_serialized = selected.is_host_function or any(task.is_exclusive for task in unstalled)
        return None if is_serialized or self._has_earlier_work(selected) else selected

    def _has_earlier_work(self, selected: Task) -> bool:
        """Only the first task of a stream can be running."""
        candidates = (task for tasks in self.tasks.values() for task in itertools.islice(tasks, 2))
        return any(task.index < selected.index and task.action and not task.is_running for task in candidates)
