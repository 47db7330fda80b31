"""The interpreter's event queue."""

import heapq
from collections.abc import Callable

Action = Callable[[], None]


class Clock:
    """In each cycle the fabric acts before the PEs, so a word is usable in the cycle in which it arrives.

    Cycles without events are skipped.
    """

    def __init__(self) -> None:
        self.now = 0
        self._cycles: list[int] = []
        self._actions: dict[int, tuple[list[Action], list[Action]]] = {}

    def _get_actions(self, cycle: int) -> tuple[list[Action], list[Action]]:
        if cycle not in self._actions:
            self._actions[cycle] = ([], [])
            heapq.heappush(self._cycles, cycle)
        return self._actions[cycle]

    def schedule_fabric(self, cycle: int, action: Action) -> None:
        self._get_actions(cycle)[0].append(action)

    def schedule_pe(self, cycle: int, action: Action) -> None:
        self._get_actions(cycle)[1].append(action)

    def run_next_cycle(self) -> bool:
        """Returns False if no event is left. An action may schedule others in the current cycle."""
        if not self._cycles:
            return False
        self.now = heapq.heappop(self._cycles)
        for actions in self._actions[self.now]:
            for action in actions:
                action()
        del self._actions[self.now]
        return True
