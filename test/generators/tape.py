"""Random choices that can be edited and played again. An edited tape gives another kernel that is still correct."""

import random


class Tape(random.Random):
    """It records the choices of a seed. Given `choices`, it plays those, and then always the first of its options.

    A choice is a number from 0 to 1 or, for `draw_list`, a list that has the choices of each item.
    """

    def __init__(self, seed=0, choices=None):
        super().__init__(seed)
        self.choices = []
        self._given = None if choices is None else iter(choices)

    def random(self):
        choice = super().random() if self._given is None else next(self._given, 0.0)
        self.choices.append(choice if isinstance(choice, float) else 0.0)
        return self.choices[-1]

    def getrandbits(self, count):
        return int(self.random() * 2**count)

    def randrange(self, start, stop=None):
        low, high = (0, start) if stop is None else (start, stop)
        return low + int(self.random() * (high - low))

    def randint(self, low, high):
        return self.randrange(low, high + 1)

    def choice(self, options):
        return options[self.randrange(len(options))]

    def draw_list(self, counts, make):
        """One of `counts` many items from `make`. Shrinking can drop any of them, and leave the others as they are."""
        outer, given = self.choices, self._given
        if given is None:
            items = [None] * counts[int(super().random() * len(counts))]
        else:
            items = next(given, [])
        made, recorded = [], []
        for item in items if isinstance(items, list) else []:
            self.choices, self._given = [], None if item is None else iter(item)
            made.append(make())
            recorded.append(self.choices)
        self.choices, self._given = [*outer, recorded], given
        return made


def _replace_choices(choices, position, new):
    return [*choices[:position], new, *choices[position + 1 :]]


def _remove_items(choices):
    """Outer items first."""
    lists = [(position, items) for position, items in enumerate(choices) if isinstance(items, list)]
    for position, items in lists:
        for k in range(len(items)):
            yield _replace_choices(choices, position, items[:k] + items[k + 1 :])
    for position, items in lists:
        for k, item in enumerate(items):
            yield from (
                _replace_choices(choices, position, _replace_choices(items, k, less)) for less in _remove_items(item)
            )


def _reset_choices(choices):
    for position, choice in enumerate(choices):
        if isinstance(choice, list):
            for k, item in enumerate(choice):
                edits = _reset_choices(item)
                yield from (_replace_choices(choices, position, _replace_choices(choice, k, edit)) for edit in edits)
        elif choice:
            yield _replace_choices(choices, position, 0.0)


def shrink(generate, choices, fails, keep_going):
    """The smallest case found that still `fails`."""
    best = generate(Tape(choices=choices))
    for edits_of in (_remove_items, _reset_choices, _remove_items):
        position = 0  # the edits before this have been tried, and are not tried again after one succeeds
        while position < len(edits := list(edits_of(choices))) and keep_going():
            case = generate(tape := Tape(choices=edits[position]))
            if len(case.source) < len(best.source) and fails(case):
                best, choices = case, tape.choices
            else:
                position += 1
    return best
