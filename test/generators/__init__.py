"""Random kernels, and the means to compare their results. `python -m generators --help` runs them for a given time.

A generator is a module with a function `draw_case(rng)`. To add one, list it in GENERATORS.
It takes all its choices from `rng`, with the simplest option first, and makes its lists by `rng.draw_list`.
That is how a failure is shrunk.
"""

from generators import counters, exchanges, loops, mapping, scalars, sharing, streams, warps

GENERATORS = {
    "loops": loops.draw_case,
    "sharing": sharing.draw_case,
    "scalars": scalars.draw_case,
    "exchanges": exchanges.draw_case,
    "mapping": mapping.draw_case,
    "streams": streams.draw_case,
    "counters": counters.draw_case,
    "warps": warps.draw_case,
}
