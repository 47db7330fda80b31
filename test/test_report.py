"""What the HTML report says, in a real browser."""

import re

import numpy as np
import pytest
from harness import ENGINES, PROGRAMS, meshcc, meshrun, run_image
from playwright.sync_api import expect
from report_pages import HOSTILE, PHONE, approximate_value, get_center, parse_number, read_figures

from meshcc.runtime import Device, DeviceFault
from meshcc.runtime.observers.report import data, profiles

pytestmark = pytest.mark.slow


def test_what_a_user_wrote_stays_text(opened, halo):
    page = opened(halo)
    assert page.inner_text("h1").startswith("halo<12> is bound by compute")
    assert page.inner_text("h1").endswith("<b>&.cu:5.")
    assert HOSTILE.split("\n")[1] in page.inner_text("#sources")
    assert page.evaluate("window.injected") is None
    page.click("#kernels >> text=clear")
    assert page.inner_text("#kernel-name") == "clear"


def check_selection(page, launches):
    """The headline, the figures, the bars and the source must all be those of these launches."""
    cycles = sum(launch["cycles"] for launch in launches)
    seconds = sum(launch["seconds"] for launch in launches)
    hops = sum(sum(launch["word_hops"].values()) for launch in launches)
    split = {part: sum(launch["cycle_split"][part] for launch in launches) for part in launches[0]["cycle_split"]}
    shown = read_figures(page, "#figures")
    assert shown["cycles"] == cycles
    floor = sum(launch["floor_cycles"] for launch in launches)
    assert shown["over the floor"] == pytest.approx(cycles / floor, rel=0.05)
    listed = page.locator("#remarks td[data-name]").all_inner_texts()
    assert sum(map(parse_number, listed)) == hops
    assert shown["time"] == approximate_value(seconds)
    assert shown["cycles of overhead"] == sum(launch["overhead_cycles"] for launch in launches)
    assert shown["arithmetic"] == approximate_value(sum(launch["flops"] for launch in launches) / seconds)
    assert shown["PEs used"] == max(launch["pes_used"] for launch in launches)
    titles = [parse_number(title.partition(": ")[2]) for title in page.locator("#splits h3").all_inner_texts()]
    assert titles == [
        cycles,
        approximate_value(sum(launch["energy_joules"] for launch in launches)),
        approximate_value(hops),
    ]
    widths = page.locator("#splits .bar").first.evaluate(
        "bar => [...bar.children].map(part => parseFloat(part.style.width))"
    )
    assert widths == pytest.approx([100 * part / cycles for part in split.values() if part], abs=0.01)
    assert f"{max(split.values()) / cycles:.0%}" in page.inner_text("h1")
    costs = page.locator("#sources .line:not(.titles) .cycles:not(:empty)").all_inner_texts()
    assert sum(map(parse_number, costs)) == pytest.approx(cycles, abs=len(costs) / 2)
    assert sum(
        map(parse_number, page.locator("#sources .line:not(.titles) .hops:not(:empty)").all_inner_texts())
    ) == approximate_value(hops)
    blocks = max(launch["pes_used"] for launch in launches) // 16
    expect(page.locator("#maps figure").first).to_contain_text(re.compile(f"wafer{blocks} blocks? of 16 threads"))


def test_the_figures_are_those_of_the_statistics(opened, two_grids):
    report, stats = two_grids
    narrow, wide, other = stats["launches"]
    page = opened(report)
    assert read_figures(page, "#totals") == {
        "simulated time": approximate_value(stats["seconds"]),
        "in kernels": approximate_value(stats["kernel_seconds"]),
        "in copies": approximate_value(stats["copy_seconds"]),
        "cycles, with overhead": stats["cycles"],
        "energy": approximate_value(stats["energy_joules"]),
        "PEs used": 1024,
    }
    by_pes = {part: cycles + wide["pe_cycles"][part] for part, cycles in narrow["pe_cycles"].items()}
    assert max(by_pes, key=by_pes.get) != "compute"
    assert page.inner_text("h1").startswith("add_bias is bound by compute")
    cells = page.locator("#kernels tbody tr").first.locator("td").all_inner_texts()
    assert list(map(parse_number, cells[1:4])) == [2, 1024, narrow["cycles"] + wide["cycles"]]
    check_selection(page, [narrow, wide])
    for value, launch in (("1", narrow), ("2", wide)):
        page.select_option("#launch", value)
        check_selection(page, [launch])
    page.click("#kernels >> text=/^add$/")
    check_selection(page, [other])


def test_the_page_has_the_advice(opened, kernels):
    device = Device()
    device.load(kernels)["count"][1, 1](device.zeros(1), 5000)
    (step,) = device.advice()
    assert opened(device).locator("#steps li").all_inner_texts() == [step]


def test_a_map_shows_the_launches_that_were_picked(opened, two_grids):
    report, stats = two_grids
    narrow, wide, _ = stats["launches"]
    page = opened(report)
    for value, cycles in (("", narrow["cycles"] + wide["cycles"]), ("2", wide["cycles"])):
        expect(page.locator("#maps canvas")).to_have_count(4)
        old = page.locator("#maps canvas").nth(1).element_handle()
        page.select_option("#launch", value)
        page.wait_for_function("canvas => !canvas.isConnected", arg=old)
        page.mouse.move(0, 0)
        page.mouse.move(*get_center(page.locator("#maps canvas").nth(1)))
        share = float(re.search(r"about ([\d.]+)%", page.inner_text("#tip"))[1])
        assert share == pytest.approx(100 * wide["cycle_split"]["compute"] / cycles, abs=1)


def test_the_gpu_is_labelled_a_bound_and_has_the_figures_of_the_statistics(opened, two_grids):
    report, stats = two_grids
    page = opened(report)
    assert "not a measurement" in page.inner_text("#gpu h2")
    assert stats["gpu"] in page.inner_text("#gpu")
    for value, launches in (("", stats["launches"][:2]), ("1", stats["launches"][:1])):
        page.select_option("#launch", value)
        _, *times, _ = page.locator("#gpu-times tr[aria-current=true] td").all_inner_texts()
        seconds = sum(launch["seconds"] for launch in launches)
        bounds = [sum(launch["gpu_bound"][key] for launch in launches) for key in ("seconds", "warm_seconds")]
        assert list(map(parse_number, times)) == list(map(approximate_value, (seconds, *bounds)))

    # The dot of the first launch, read off the axes.
    (launch,) = launches
    columns = page.locator("#roofline > text[text-anchor=middle][x]").all()[:2]
    rows = page.locator("#roofline > text[text-anchor=end]").all()[:2]
    dot = page.locator("#roofline .picked")
    for ticks, axis, baseline, value in (
        (columns, "x", 0, launch["flops"] / launch["touched_bytes"]),
        (rows, "y", 4, launch["flops_per_second"]),
    ):
        pixels = [float(tick.get_attribute(axis)) - baseline for tick in ticks]
        line = np.polyfit(pixels, [np.log10(parse_number(tick.text_content())) for tick in ticks], 1)
        assert 10 ** np.polyval(line, float(dot.get_attribute(f"c{axis}"))) == approximate_value(value)


def test_a_kernel_that_mostly_idles_is_not_bound_by_its_exchanges(opened, kernels):
    (device := Device(profile=True)).load(kernels)["lopsided"][1, (32, 1)](device.zeros(32))
    (launch,) = device.launches
    assert launch.bound == "channel"
    assert launch.cycle_split["idle"] > 0.8 * launch.cycles
    headline = opened(device).inner_text("h1")
    assert "bound" not in headline
    assert f"idle for {launch.cycle_split['idle'] / launch.cycles:.0%}" in headline


def test_kernels_whose_names_share_a_prefix_differ_in_color(opened, two_grids):
    report, stats = two_grids
    page = opened(report)
    swatches = page.locator("#kernels .swatch").evaluate_all(
        "all => all.map(one => getComputedStyle(one).backgroundColor)"
    )
    assert len(set(swatches)) == 2
    pixel = "(canvas, share) => [...canvas.getContext('2d').getImageData(canvas.width * share, 20, 1, 1).data]"
    for launch, swatch in zip(stats["launches"][::2], swatches, strict=True):
        red, green, blue, _ = page.locator("#timeline").evaluate(pixel, launch["start_seconds"] / stats["seconds"])
        assert swatch == f"rgb({red}, {green}, {blue})"


def test_the_busiest_link_is_marked_and_its_ramp_explained(opened, kernels):
    (device := Device(profile=True)).load(kernels)["lopsided"][1, (32, 1)](device.zeros(32))
    link = device.launches[0].busiest_link
    page = opened(device)
    expect(page.locator("#maps figure").last).to_contain_text(f"{link['port']} at PE {tuple(link['pe'])}")
    assert f"PE {tuple(link['pe'])}, with {link['words']} words" in page.inner_text("#facts")
    assert "up from its core to its router" in page.inner_text("#ports")
    ring = """canvas => {
        const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
        const red = [...Array(pixels.length / 4).keys()].filter(at => pixels[4 * at] > 180 && pixels[4 * at + 1] < 60);
        return red.reduce((sum, at) => sum + (at % canvas.width), 0) / red.length / canvas.width;
    }"""
    page.wait_for_function(ring, arg=page.locator("#maps canvas").last.element_handle())
    assert 32 * page.locator("#maps canvas").last.evaluate(ring) == pytest.approx(link["pe"][0] + 0.5, abs=0.5)


@pytest.mark.parametrize("launches_before", [0, 1])
def test_the_page_of_a_fault_has_all_of_its_message(opened, kernels, launches_before):
    loaded = (device := Device(profile=True)).load(kernels)
    for _ in range(launches_before):
        loaded["count"][1, 1](device.zeros(1), 5)
    with pytest.raises(DeviceFault) as raised:
        loaded["stuck"][1, 2]()
    page = opened(device, **PHONE)
    assert page.inner_text("h1") == f"stuck faulted, in launch {launches_before + 1}."
    assert page.inner_text("#fault") == str(raised.value)
    for fact in ("PE (", "<b>first</b>", "thread (0, 0, 0) waits to receive from thread (1, 0, 0)"):
        assert fact in page.inner_text("#fault")
    assert read_figures(page, "#totals")["cycles, with overhead"] == device.statistics()["cycles"]
    assert page.locator("#kernels tbody tr").count() == launches_before


def test_a_long_run_keeps_its_longest_launches_and_all_of_its_totals(opened, kernels, monkeypatch):
    monkeypatch.setattr(profiles, "MAX_DETAILS", 2)
    monkeypatch.setattr(data, "MAX_VIEWS", 4)
    monkeypatch.setattr(data, "MAX_BARS", 5)
    count, out = (device := Device(profile=True)).load(kernels)["count"], device.zeros(1)
    for trips in (10, 20, 30, 40, 90, 50, 60, 70, 80, 15):
        count[1, 1](out, trips)
    page = opened(device)
    assert read_figures(page, "#figures")["cycles"] == sum(launch.cycles for launch in device.launches)
    assert page.locator("#launch option").evaluate_all("all => all.map(one => one.value)") == ["", "5", "8", "9"]
    for value, has_detail in (("5", True), ("8", False), ("9", True)):
        page.select_option("#launch", value)
        assert read_figures(page, "#figures")["cycles"] == device.launches[int(value) - 1].cycles
        assert page.is_visible("#sources") == has_detail != page.is_visible("#no-detail")


@pytest.mark.parametrize("profile", [False, True])
def test_a_notebook_shows_the_report_in_a_frame(opened, kernels, tmp_path, profile):
    (device := Device(profile=profile)).load(kernels)["count"][1, 1](device.to_device(np.ones(1, np.float32)), 50)
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8><h1>cells</h1>{device.report()._repr_html_()}")
    page = opened(tmp_path / "notebook.html")
    frame = page.frame_locator("iframe")
    expect(frame.locator("h1")).to_contain_text("count is bound by compute")
    expect(frame.locator("#maps canvas")).to_have_count(4 * profile)
    assert ("Device(profile=True)" in frame.locator("main").inner_text()) != profile
    assert page.inner_text("body") == "cells"


def test_a_device_that_has_done_nothing_has_a_report(opened):
    assert opened(Device()).inner_text("h1") == "The program launched no kernel."


def test_a_whole_wafer(opened, tmp_path):
    meshcc(PROGRAMS / "given/heat_mesh.cu", "-DW=750", "-DH=994", "-DSTEPS=2", "-o", tmp_path / "wafer.pe")
    meshrun("--report", tmp_path / "report.html", tmp_path / "wafer.pe")
    assert (tmp_path / "report.html").stat().st_size < 10e6
    page = opened(tmp_path / "report.html")
    assert read_figures(page, "#totals")["PEs used"] == 745_500
    expect(page.locator("#maps canvas")).to_have_count(4)


def test_watching_changes_no_counter_and_the_engines_write_the_same_page(halo_image, tmp_path):
    plain = run_image(halo_image)
    for engine in ENGINES:
        watching = "--report", tmp_path / engine, "--trace", tmp_path / f"{engine}.json"
        assert run_image(halo_image, "--engine", engine, *watching) == plain
    for suffix in ("", ".json"):
        assert (tmp_path / f"jit{suffix}").read_text() == (tmp_path / f"interp{suffix}").read_text()
