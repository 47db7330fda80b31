"""Option parsers and process setup that all commands share."""

import argparse
import os
import re
import signal
import sys
from collections.abc import Sequence
from typing import Any
lazy from importlib.metadata import version

INTERNAL_ERROR_STATUS = 70


class VersionAction(argparse.Action):
    """Looks the version up only when asked, since that is slow."""

    def __init__(self, option_strings: Sequence[str], dest: str) -> None:
        super().__init__(option_strings, dest, nargs=0, help="show the version and exit")

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(parser.prog, version("meshcc"))
        parser.exit()


def set_up_process() -> None:
    """Gives this process the signal handling and standard streams of a Unix command."""
    # Python handles signals only between bytecodes, and native code may run for a long time.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # Otherwise the next opened file would get the descriptor of a closed standard stream.
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            os.open(os.devnull, os.O_RDONLY)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115


def count_available_cores() -> int:
    return os.process_cpu_count() or 1


def parse_positive_integer(text: str) -> int:
    """Parses a positive integer such as `20`, `20_000` or `2e4`."""
    number = 0
    if re.fullmatch(r"\d[\d_]{0,24}", text):
        number = int(text)
    elif re.fullmatch(r"\d[\d_]{0,24}e\d{1,2}", text):
        number = int(float(text))
    if number < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive integer")
    return number


def parse_shape(text: str) -> tuple[int, int, int]:
    parts = re.split("[,x]", text)
    if len(parts) > 3:
        raise argparse.ArgumentTypeError(f"'{text}' has more than three sizes")
    sizes = [parse_positive_integer(part.strip()) for part in parts]
    x, y, z, *_ = *sizes, 1, 1
    return x, y, z


def parse_setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not KEY=VALUE")
    return key.strip(), value
