"""The runtime's threads, which make streams asynchronous to the host program.

Normally the task queue is empty, and one *listener* thread runs each call's work before it answers. Work outlives its
call only if it is a host function or a kernel that polls memory. Later work is then queued, and an *executor* thread
runs it. One lock lets one thread at a time use the device. A thread that must wait releases the lock, and starts a
successor for its role:

- A call that blocks keeps its channel, and a new listener serves the program's other threads on a new one.
- A polling kernel *detaches*: its call is answered, and its thread simulates the rest of it.
"""

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from meshcc.runtime.errors import CudaError
from meshcc.runtime.host.channel import Channel, ProgramEndedError, Request
from meshcc.runtime.host.task_queue import STALL_SECONDS, Task, TaskQueue
from meshcc.runtime.timeline import Stream

_RECHECK_SECONDS = 0.02  # a task stalls by the clock, so no thread is notified of it


class Handler(Protocol):
    def serve_request(self, request: Request) -> CudaError | None: ...
    def send_reply(self, channel: Channel, error: CudaError | None) -> None: ...
    def run_queued(self, action: Callable[[], None]) -> None: ...


@dataclass(eq=False, slots=True)
class _Worker:
    """The state of one thread of the runtime."""

    channel: Channel  # on which it can give orders
    is_listener: bool = False
    is_executor: bool = False
    has_paused_clocks: bool = False
    request: Request | None = None  # that it has yet to answer
    stream: Stream | None = None  # of the work that it runs
    task: Task | None = None  # for that work, unless it was never queued


class Dispatcher:
    """Its methods need the lock, except `start` and `stop`."""

    def __init__(self, handler: Handler, channel: Channel) -> None:
        self.queue = TaskQueue()
        self._handler = handler
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)
        self._worker = _Worker(channel)  # that holds the lock
        self._on_error: Callable[[Exception], None] = lambda _error: None
        self._threads: set[threading.Thread] = set()
        self._channels = {channel}
        self._service_channel: Channel | None = None  # to a thread of the program that only obeys orders
        self._idle_channels: list[Channel] = []  # to threads that run host functions
        self._has_executor = False
        self._is_batching = False
        self._is_stopping = False

    @property
    def channel(self) -> Channel:
        return self._worker.channel

    @property
    def thread_id(self) -> int:
        """The ID of the program thread whose call is being served."""
        assert self._worker.request
        return self._worker.request.thread_id

    @property
    def has_current_client(self) -> bool:
        """False for an image of format 2, whose client library sends no thread ID. It does not know the orders for
        threads, and its program may rely on calls that CUDA rejects and that meshcc accepted then."""
        request = self._worker.request
        return request is None or request.thread_id != 0

    # Threads.

    def start(self, on_error: Callable[[Exception], None]) -> None:
        """`on_error` is called on any thread that fails, and must end the program."""
        self._on_error = on_error
        self._start_thread(functools.partial(self._listen, self.channel))

    def stop(self) -> None:
        """Joins all threads, after the program has ended."""
        self._is_stopping = True
        for channel in list(self._channels):
            channel.shut_down()
        with self._lock:
            self._changed.notify_all()
        while self._threads:
            for thread in list(self._threads):
                if thread.is_alive():  # it may not have started yet
                    thread.join()

    def _start_thread(self, target: Callable[[], None]) -> None:
        def run() -> None:
            try:
                target()
            except ProgramEndedError:
                pass
            except Exception as error:
                self._is_stopping = True
                self._on_error(error)
            finally:
                self._threads.remove(thread)

        thread = threading.Thread(target=run, daemon=True)
        self._threads.add(thread)
        thread.start()

    def _track_channel(self, channel: Channel) -> Channel:
        self._channels.add(channel)
        return channel

    def _save_output(self) -> None:
        """Flushes the program's output, before an exception ends it."""
        with contextlib.suppress(ProgramEndedError):
            self.channel.flush()

    def _release_lock(self, timeout: float | None) -> None:
        worker = self._worker
        if not self._is_stopping:
            self._changed.wait(timeout)
        self._worker = worker
        if self._is_stopping:
            raise ProgramEndedError

    def _listen(self, channel: Channel) -> None:
        worker = _Worker(channel, is_listener=True)
        while worker.is_listener:
            request = worker.request = channel.receive_request()
            with self._lock:
                self._worker = worker
                try:
                    error = self._handler.serve_request(request)
                except Exception:
                    self._save_output()
                    raise
                if worker.request:
                    self._send_reply(error)

    def _send_reply(self, error: CudaError | None) -> None:
        worker = self._worker
        worker.request = None
        self._handler.send_reply(worker.channel, error)
        if not worker.is_listener:  # the channel was for this call only
            self._channels.remove(worker.channel)
            worker.channel.close()

    def _execute(self) -> None:
        assert self._service_channel
        worker = _Worker(self._service_channel, is_executor=True)
        with self._lock:
            self._worker = worker
            while worker.is_executor:
                if not self._run_next_task():
                    self._release_lock(_RECHECK_SECONDS if self.queue.tasks else None)

    def _start_executor(self) -> Channel:
        """Returns its channel."""
        self._service_channel = self._service_channel or self._track_channel(self.channel.start_thread())
        if not self._has_executor:
            self._has_executor = True
            self._start_thread(self._execute)
        return self._service_channel

    # Tasks.

    def _finish_task(self, task: Task) -> None:
        self.queue.finish_task(task)
        self._changed.notify_all()

    def _run_next_task(self) -> bool:
        """Returns whether there was one."""
        task = self.queue.select_task()
        if task is None or task.action is None:
            return False
        worker = self._worker
        worker.task = task
        task.is_running = True
        try:
            self._handler.run_queued(task.action)
        except Exception:
            self._save_output()
            raise
        if worker.task:
            worker.task = None
            self._finish_task(task)
        return True

    def _run_ready_tasks(self) -> None:
        while self._worker.request and self._run_next_task():
            pass

    @property
    def would_queue(self) -> bool:
        return self._is_batching or bool(self.queue.tasks)

    def submit(
        self,
        stream: Stream | None,
        action: Callable[[], None],
        prerequisites: Iterable[Task] = (),
        is_host_function: bool = False,
    ) -> Task | None:
        """Runs `action` at once, or else returns the task that will."""
        if self._is_batching or self.queue.tasks:
            task = self.queue.add_task(stream, action, prerequisites)
            task.is_host_function = is_host_function
            self._changed.notify_all()
            return task
        worker = self._worker
        worker.stream = stream
        try:
            action()
        finally:
            if task := worker.task:
                worker.task = None
                self._finish_task(task)
        return None

    @contextlib.contextmanager
    def batch(self) -> Generator[None]:
        """For a call with several pieces of work. All must be queued before the first can detach and end the call."""
        self._is_batching = True
        try:
            yield
        finally:
            self._is_batching = False
        self._run_ready_tasks()

    def wait(
        self, stream: Stream | None = None, prerequisites: Iterable[Task] = (), is_host_function: bool = False
    ) -> None:
        """Blocks the call until a task with these parameters would start. No task starts before the call ends."""
        if not self.queue.tasks:
            return
        task = self.queue.add_task(stream, None, prerequisites)
        task.is_host_function = is_host_function
        worker = self._worker
        while self.queue.select_task() is not task:
            if worker.is_listener:
                worker.is_listener = False
                self._start_thread(functools.partial(self._listen, self._track_channel(worker.channel.hand_over())))
            self._release_lock(_RECHECK_SECONDS)
        self._finish_task(task)

    def _get_running_task(self) -> Task:
        worker = self._worker
        worker.task = worker.task or self.queue.add_task(worker.stream, None)
        worker.task.is_running = True
        return worker.task

    # For the action that is running.

    def start_host_function(self, function: int, arguments: Sequence[int], is_exclusive: bool) -> None:
        """The action's task ends when `function` returns."""
        self._start_executor()
        channel = self._idle_channels.pop() if self._idle_channels else self._track_channel(self.channel.start_thread())
        task = self._get_running_task()
        task.is_exclusive = is_exclusive
        task.stall_time = time.monotonic() + STALL_SECONDS
        self._worker.task = None

        def call_function() -> None:
            channel.call_function(function, arguments)
            with self._lock:
                self._idle_channels.append(channel)
                self._finish_task(task)

        self._start_thread(call_function)

    def detach(self) -> Task:
        """Answers the action's call, if it has one, and leaves the thread with no other duty. Returns the task."""
        worker = self._worker
        self._resume_clocks(worker)
        if worker.is_executor:
            worker.is_executor = False
            self._has_executor = False
        service_channel = self._start_executor()
        if worker.request:
            self._send_reply(None)
        if worker.is_listener:
            worker.is_listener = False
            self._start_thread(functools.partial(self._listen, worker.channel))
        worker.channel = service_channel
        return self._get_running_task()

    @contextlib.contextmanager
    def pause_clocks(self) -> Generator[None]:
        """Excludes the action's real time from the program's clocks, until it ends or detaches."""
        worker = self._worker
        self.channel.pause_clocks()
        worker.has_paused_clocks = True
        try:
            yield
        finally:
            self._resume_clocks(worker)

    def _resume_clocks(self, worker: _Worker) -> None:
        if worker.has_paused_clocks:
            worker.has_paused_clocks = False
            worker.channel.resume_clocks()

    def yield_lock(self, seconds: float) -> None:
        """Lets other threads use the device. The action must have detached."""
        self._release_lock(seconds)
