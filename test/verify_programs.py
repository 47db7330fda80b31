"""Runs every test and benchmark program under `meshrun --verify-variants`: `make verify`, or give
it some `.cu` files.
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import PROGRAMS, ROOT, meshcc, meshrun, read_directive

SUMMARY = re.compile(
    r"verified (?P<launches>[\d,]+) of [\d,]+ launches, of (?P<kernels>[\d,]+) of (?P<all_kernels>[\d,]+)"
)


def list_programs():
    tests = [path.with_suffix(".cu") for path in PROGRAMS.rglob("*.out")]
    return sorted([*tests, *(ROOT / "bench/programs").rglob("*.cu")])


def verify_program(source, directory):
    """Prints the outcome for `source`, and returns its counts."""
    image = directory / "program.pe"
    meshcc(source.name, *read_directive(source, "WITH"), "-o", image, cwd=source.parent)
    try:
        result = meshrun("--verify-variants", image, *read_directive(source, "ARGS"), cwd=directory, status=None)
    except subprocess.TimeoutExpired:
        print(f"{source}: timeout")
        return Counter(timeouts=1)
    summary = SUMMARY.search(result.stderr)
    notes = [line for line in result.stderr.splitlines() if "verified" in line]
    print(f"{source}:", *(notes if summary else [result.stderr]), sep="\n  ", flush=True)
    expected = source.with_suffix(".out")
    if expected.exists() and result.stdout != expected.read_text():
        print(f"  its output differs from {expected.name}")
        return Counter(failures=1)
    if summary is None:
        return Counter(failures=1)
    return Counter(programs=1, **{key: int(value.replace(",", "")) for key, value in summary.groupdict().items()})


def main():
    totals = Counter()
    for source in [Path(name).absolute() for name in sys.argv[1:]] or list_programs():
        with tempfile.TemporaryDirectory() as directory:
            totals += verify_program(source, Path(directory))
    print(dict(totals))
    sys.exit(1 if totals["failures"] else 0)


if __name__ == "__main__":
    main()
