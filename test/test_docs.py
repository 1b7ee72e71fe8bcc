"""The manual's commands work, and its links lead somewhere."""

import re
import runpy
import shlex

import pytest
from flying import CHECKOUT, environment, quad

from quad_control.cli.main import parser_for

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def commands(page, tag):
    blocks = re.findall(rf"^ *```{tag}\n(.*?)^ *```", page.read_text(), re.S | re.M)
    lines = [
        line.strip().removeprefix("./run ")
        for block in blocks
        for line in block.replace("\\\n", "").splitlines()
    ]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("quad ")]


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page, "sh")], ids=lambda page: page.name)
def test_a_pages_commands_run_in_order(tmp_path, page):
    (tmp_path / "examples").symlink_to(CHECKOUT / "examples")
    for words in commands(page, "sh"):
        done = quad(*words, cwd=tmp_path)
        assert done.returncode == 0, f"quad {shlex.join(words)}\n{done.stderr}"


@pytest.mark.parametrize(
    "words",
    [words for page in PAGES for words in commands(page, "console") if words != ["--help"]],
    ids=" ".join,
)
def test_a_command_that_cannot_be_run_here_has_real_flags(words):
    parser, _ = parser_for(words[0])
    assert parser.parse_intermixed_args(words[1:]).task == words[0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text())
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ], anchor


def test_the_parameters_page_is_up_to_date():
    writer = runpy.run_path(CHECKOUT / "docs/write_parameters.py")
    assert writer["PAGE"].read_text() == writer["page"]()


def test_help_loads_none_of_the_heavy_libraries():
    done = quad("fly", "--help", env=environment() | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "--wind" in done.stdout
    assert not re.search(r"\b(numpy|rclpy|numba)\b", done.stderr)


def test_the_doctor_names_a_broken_piece_and_its_cure(tmp_path):
    (tmp_path / "rclpy.py").write_text("raise ImportError('no librcl')")
    env = environment()
    done = quad("doctor", env=env | {"PYTHONPATH": f"{tmp_path}:{env['PYTHONPATH']}"})
    assert done.returncode == 1
    assert re.search(r"missing +rclpy.*\n.*no librcl\n.*cure: .*\[ros\]", done.stdout)
