"""The router's requests and errors."""

from dataclasses import dataclass

from meshcc.sim.target.channels import Channel


@dataclass(frozen=True)
class ChannelRequest:
    """A channel without routes. `mesh.channel` explains the two flags."""

    channel: Channel
    burst: bool = False
    bulk: bool = False


class RoutingError(Exception):
    """The channels do not fit the machine. `channel_groups` are those that compete for the exhausted resource."""

    def __init__(self, message: str, channel_groups: list[str]) -> None:
        super().__init__(message)
        self.channel_groups = channel_groups


class ColorError(RoutingError):
    """There are too few colors. `min_colors` has the minimum number of colors of each channel group."""

    def __init__(self, message: str, channel_groups: list[str], min_colors: dict[str, int]) -> None:
        super().__init__(message, channel_groups)
        self.min_colors = min_colors
