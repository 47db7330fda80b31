"""How the HTML report behaves under a mouse and fingers, on a narrow screen and in either theme."""

import re

import pytest
from playwright.sync_api import expect
from report_pages import PHONE, get_center, read_figures

pytestmark = pytest.mark.slow


def capture_canvas(canvas):
    return canvas.evaluate("canvas => canvas.toDataURL()")


def locate_on_timeline(page, stats, seconds):
    """The point in the lane of launches, before any zoom."""
    page.locator("#timeline").scroll_into_view_if_needed()
    box = page.locator("#timeline").bounding_box()
    return box["x"] + box["width"] * seconds / stats["seconds"], box["y"] + 20


def zoom_with_the_wheel(page, notches):
    page.keyboard.down("Control")
    for _ in range(notches):
        page.mouse.wheel(0, -200)
    page.keyboard.up("Control")


def touch(page, *frames):
    """Each frame has the point of each finger."""
    session = page.context.new_cdp_session(page)
    for index, fingers in enumerate(frames):
        points = [{"x": x, "y": y} for x, y in fingers]
        session.send(
            "Input.dispatchTouchEvent", {"type": "touchMove" if index else "touchStart", "touchPoints": points}
        )
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_a_thin_bar_has_its_own_tip_and_a_click_picks_it(opened, two_grids):
    report, stats = two_grids
    page = opened(report)
    for index, launch in enumerate(stats["launches"], 1):
        x, y = locate_on_timeline(page, stats, launch["start_seconds"])
        page.mouse.click(x, y)
        assert page.inner_text("#tip").startswith(f"{launch['kernel']}, launch {index}\n")
        assert page.input_value("#launch") == str(index)
        assert read_figures(page, "#figures")["cycles"] == launch["cycles"]


def test_a_zoom_renews_the_tip_and_no_tick_repeats(opened, two_grids):
    report, stats = two_grids
    page = opened(report)
    page.evaluate("""() => {
        const pen = document.getElementById("timeline").getContext("2d");
        pen.scale = () => (window.labels = []);
        pen.fillText = text => window.labels.push(text);
    }""")
    x, y = locate_on_timeline(page, stats, stats["launches"][2]["start_seconds"])
    page.mouse.move(x + 6, y)
    expect(page.locator("#tip")).to_contain_text("add, launch 3")
    zoom_with_the_wheel(page, 4)
    expect(page.locator("#tip")).to_be_hidden()
    page.click("text=Show all >> nth=0")
    for _ in range(16):
        page.click("#timeline-buttons >> text=+")
        ticks = [label for label in page.evaluate("window.labels") if label[0].isdigit()]
        assert len(set(ticks)) == len(ticks) > 2


def test_the_wheel_scrolls_past_a_map_and_zooms_it_with_ctrl(opened, halo):
    page = opened(halo)
    heat = page.locator("#maps canvas").last
    page.mouse.move(*get_center(heat))
    expect(page.locator("#tip")).to_contain_text("PE (")
    before, top = capture_canvas(heat), page.evaluate("scrollY")
    page.mouse.wheel(0, 40)
    page.wait_for_function("top => scrollY == top + 40", arg=top)
    assert capture_canvas(heat) == before
    zoom_with_the_wheel(page, 1)
    page.wait_for_function("([canvas, old]) => canvas.toDataURL() != old", arg=[heat.element_handle(), before])
    assert page.evaluate("scrollY") == top + 40


def test_fingers_receive_port_pinch_drag_and_scroll_on_a_map(opened, halo):
    page = opened(halo, **PHONE)
    heat = page.locator("#maps canvas").nth(1)

    def pe_at(x, y):
        page.touchscreen.tap(x, y)
        return int(re.match(r"PE \((\d+)", page.inner_text("#tip"))[1])

    x, y = get_center(heat)
    assert pe_at(x - 165, y) == 0
    touch(page, *([(x - gap, y), (x + gap, y)] for gap in range(30, 130, 10)))
    assert pe_at(x - 165, y) in (2, 3, 4)
    touch(page, *([(x - 150 + step, y)] for step in range(0, 300, 20)))
    assert pe_at(x - 165, y) == 0
    page.tap("#map-buttons >> text=Show all")
    x, y = get_center(heat)
    top = page.evaluate("scrollY")
    touch(page, *([(x, y - step)] for step in range(0, 120, 20)))
    page.wait_for_function("top => scrollY > top + 50", arg=top)


def test_routes_leave_the_numbers_clear_and_a_color_keeps_its_focus(opened, halo):
    page = opened(halo)
    buttons = page.locator("#colours button")
    assert page.locator("#routes g").count() == buttons.count() > 2
    covered = """() => [...document.querySelectorAll("#routes text")].slice(12, 16).filter(text => {
        const { x, y, width, height } = text.getBBox();
        const shapes = [...document.querySelectorAll("#routes path, #routes circle")];
        for (let across = 0; across <= width; across++)
            for (let down = 0; down <= height; down += 2)
                if (shapes.some(shape => shape.isPointInStroke(new DOMPoint(x + across, y + down)))) return true;
    }).length"""
    assert page.evaluate(covered) == 0 < page.locator("#routes text").count()
    buttons.nth(1).focus()
    page.keyboard.press("Enter")
    expect(buttons.nth(1)).to_be_focused()
    expect(buttons.nth(1)).to_have_attribute("aria-pressed", "false")
    assert page.locator("#routes g").count() == buttons.count() - 1


def test_nothing_is_cut_off_at_400_pixels(opened, halo):
    page = opened(halo, **PHONE)
    expect(page.locator("#maps canvas")).to_have_count(4)
    cut = """() => [...document.querySelectorAll("main *:not(.scrolls, .scrolls *, option)")].filter(node =>
        node.getBoundingClientRect().right > 400 || (node.clientWidth && node.scrollWidth > node.clientWidth + 1)
    ).map(node => node.outerHTML.slice(0, 60))"""
    assert page.evaluate(cut) == []
    assert page.locator("#sources .line:not(.titles) .text").first.bounding_box()["width"] > 280
    assert page.locator("#routes text").first.bounding_box()["height"] >= 10


def test_the_theme_follows_the_browser(opened, halo):
    page = opened(halo, color_scheme="light")
    redness = "property => parseInt(getComputedStyle(document.body)[property].slice(4))"
    assert page.evaluate(redness, "backgroundColor") > 200 > 50 > page.evaluate(redness, "color")
    timeline = page.locator("#timeline")
    light = capture_canvas(timeline)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(redness, "backgroundColor") < 50 < 200 < page.evaluate(redness, "color")
    page.wait_for_function("([canvas, old]) => canvas.toDataURL() != old", arg=[timeline.element_handle(), light])
