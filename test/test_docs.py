"""Runs what the README and the manual show.

A fenced block with a file name after its language is saved under that name, and a `python` block without one is run. In
a `console` block, each `$` line is run, and the lines after it must appear in its output in order. `...` is any text.
"""

import re
import runpy
import sys

import pytest
from harness import ROOT, run_command

from meshcc.compiler.pipeline import find_builtin_passes
from meshcc.dialects.mesh import Mesh
from meshcc.runtime.accounting import _LAUNCH_KEYS
from meshcc.sim.target.machine import load_machine
from meshcc.sim.target.records import serialize

PAGES = [
    *(ROOT / name for name in ("README.md", "CHANGELOG.md", "CONTRIBUTING.md")),
    *sorted((ROOT / "docs").glob("*.md")),
]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", re.sub(r"(?s)```.*?```|`.*?`", "", text)):
        linked = page.parent / (target or page.name)
        assert linked.exists()
        assert not anchor or re.search(f"(?im)^#+ {anchor.replace('-', ' ')}$", re.sub("[',+]", "", linked.read_text()))
    for language, name, body in re.findall(r"(?ms)^```(\w+) ?(\S*)\n(.*?)^```$", text):
        if name:
            (tmp_path / name).write_text(body)
        elif language == "python":
            run_command(sys.executable, "-c", body, cwd=tmp_path)
        for line, expected in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", body) if language == "console" else ():
            output = run_command("sh", "-c", f"exec 2>&1; {line}", cwd=tmp_path).stdout
            remaining = (each.strip() for each in output.splitlines())
            for wanted in (each.strip() for each in expected.splitlines() if each.strip() != "..."):
                pattern = re.escape(wanted).replace(re.escape("..."), ".*")
                assert any(re.fullmatch(pattern, each) for each in remaining), f"{line}\nlacks: {wanted}\n{output}"


def test_the_readme_shows_the_demo():
    assert (ROOT / "examples/hello.cu").read_text() in PAGES[0].read_text()


@pytest.mark.parametrize("name", ["isa", "dialect"])
def test_a_generated_page_is_current(name):
    assert (
        runpy.run_path(str(ROOT / f"docs/update_{name}.py"))["render_page"]() == (ROOT / f"docs/{name}.md").read_text()
    )


def test_every_operation_and_attribute_says_what_it_means():
    assert [each.name for each in (*Mesh.operations, *Mesh.attributes) if not each.__doc__] == []


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("architecture", find_builtin_passes()),
        ("tools", _LAUNCH_KEYS),
        ("machine", serialize(load_machine()).keys() - {"name"}),
    ],
)
def test_nothing_is_left_out(page, names):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    assert [name for name in names if f"`{name}`" not in text] == []
