"""The trace, in Chrome's format."""

import json
from collections import defaultdict

import pytest
from harness import meshcc, meshrun
from report_pages import HOSTILE

pytestmark = pytest.mark.slow


def test_the_trace_has_a_track_for_each_pe_and_an_arrow_for_each_word(halo_image, tmp_path):
    meshrun("--trace", tmp_path / "trace.json", "--trace-region", "0,0,12,2", halo_image)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert sum(each["name"] == "thread_name" and each["args"]["name"].startswith("PE") for each in events) == 24
    arrows = defaultdict(dict)
    for each in events:
        if each["ph"] in "sf":
            arrows[each["id"]][each["ph"]] = each
    assert len(arrows) == 20 * (24 + 12)
    six_cycles = 6 / 850 - 0.001  # in microseconds, which are rounded to three places
    assert all(ends["f"]["ts"] - ends["s"]["ts"] >= six_cycles for ends in arrows.values())
    assert all(ends["f"]["tid"] != ends["s"]["tid"] for ends in arrows.values())


def test_no_slice_of_a_fast_clock_is_too_short_for_a_viewer(source_file, tmp_path):
    meshcc(source_file(HOSTILE), "--set", "clock_mhz=3000", cwd=tmp_path)
    meshrun("--trace", "trace.json", "--trace-region", "0,0,4,1", "program.pe", cwd=tmp_path)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    timed = [each for each in events if "cycles" in each.get("args", ())]
    assert all(each["dur"] == pytest.approx(10 * each["args"]["cycles"] / 3000, abs=0.001) for each in timed)
    assert min(each["dur"] for each in timed) == 0.003
    assert all("10 times longer" in each["args"]["name"] for each in events if each["name"] == "process_name")
