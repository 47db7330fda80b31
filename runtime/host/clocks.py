"""What the runtime knows of the host program's own clocks. compiler/library/clocks.h keeps them."""

from dataclasses import dataclass


@dataclass
class HostClocks:
    are_simulated: bool = False
    were_read: bool = False
