"""The manual's snippets run, its links lead somewhere, and it covers the command and the examples."""

import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import ritzdsl
from ritzdsl.cli.main import COMMANDS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/command.md", "docs/api.md"])
def test_a_pages_snippets_run_in_order(page, ritzc):
    shutil.copytree(ROOT / "examples", "examples")
    names = {}
    for language, file, code in BLOCK.findall(read(page)):
        if language == "ritz":
            ritzdsl.compile(text=code)
            Path(file or "snippet.ritz").write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, names)
        elif language == "sh":
            for line in code.splitlines():
                program, *arguments = shlex.split(line)
                done = ritzc(*arguments)
                assert (program, done.status) == ("ritzc", 0), done.err
                assert "warning" not in done.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub("`[^`\n]*`", "", BLOCK.sub("", read(page)))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", read(path), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]


def test_the_readme_lists_every_page_and_shows_a_real_example():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in read("README.md")] == []
    assert read("examples/heated_plate.ritz") in read("README.md")


def test_every_option_is_documented(ritzc):
    for command in COMMANDS.keys() - {"study"}:
        options = set(re.findall(r"(?<![\w-])--[a-z-]+", ritzc(command, "--help").out)) - {"--help"}
        assert options
        assert [option for option in options if option not in read("docs/command.md")] == []


def test_every_key_of_a_result_is_documented(disk_result):
    record = json.loads((disk_result / "result.json").read_text())
    assert [key for key in record if f"`{key}`" not in read("docs/results.md")] == []


def test_the_gallery_is_current_and_has_every_example():
    assert runpy.run_path(ROOT / "docs/make_gallery.py")["page"]() == read("docs/gallery.md")
    assert [
        path.name for path in ROOT.glob("examples/*.ritz") if path.name not in read("docs/gallery.md")
    ] == []
