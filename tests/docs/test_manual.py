"""Runs or compiles the code of each page of the manual, and follows its links. See docs/contributing.md."""

import ast
import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]
BLOCK = re.compile(r"^```(.*)\n((?s:.*?))^```$", re.MULTILINE)
# Other programs' configuration, and plain text.
NOT_CODE = {"", "nginx", "text"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def run(command, text=None):
    done = subprocess.run(command, input=text, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, f"{text}\n{done.stdout}"
    return done.stdout


def check_fragment(language, code):
    if language in ("c", "cpp"):
        compiler = ["gcc", "-xc", "-std=c99"] if language == "c" else ["g++", "-xc++", "-std=c++20"]
        text = f'#include "tests/docs/context.h"\nvoid fragment(void) {{\n{code}}}'
        run([*compiler, "-fsyntax-only", "-Werror", f"-I{ROOT}", "-"], text)
    elif language == "sh":
        run(["bash", "-n"], code)
    elif language == "starlark":
        ast.parse(code)
    elif language == "cmake":
        Path("fragment.cmake").write_text(f"if(FALSE)\n{code}endif()\n")
        run(["cmake", "-P", "fragment.cmake"])
    else:
        assert language in NOT_CODE


@pytest.fixture
def _as_a_new_user(tmp_path, monkeypatch):
    if "HIPJIT_TEST_PREFIX" not in os.environ:
        pytest.skip("HIPJIT_TEST_PREFIX does not name an installed hipjit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CMAKE_PREFIX_PATH", os.environ["HIPJIT_TEST_PREFIX"])
    monkeypatch.setenv("HIPJIT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("HIPJIT_DEVICE", "host")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")


@each_page
@pytest.mark.usefixtures("_as_a_new_user")
def test_its_code_works(page):
    printed, python = "", ""
    for info, code in BLOCK.findall(page.read_text()):
        marker = info.partition(" ")[2]
        if marker.startswith("file="):
            Path(marker.removeprefix("file=")).write_text(code)
        elif marker == "run":
            printed = run(["bash", "-euo", "pipefail"], code)
        elif marker == "output":
            assert re.search(".*".join(map(re.escape, code.splitlines())), printed, re.DOTALL), printed
        elif info == "python":
            python += code
        elif not marker.startswith("needs="):
            check_fragment(info, code)
    if python:
        run([sys.executable], python)


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_the_frameworks_page_works(framework, tmp_path, monkeypatch):
    if importlib.util.find_spec(framework) is None:
        pytest.skip(f"does not apply: this environment has no {framework}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HIPJIT_CACHE_DIR", str(tmp_path))
    blocks = BLOCK.findall((ROOT / "docs/frameworks.md").read_text())
    Path("page.py").write_text("".join(code for info, code in blocks if info == f"python needs={framework}"))
    run([sys.executable, "page.py"])


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_its_links_lead_somewhere(page):
    for link in re.findall(r"\]\(([^)]+)\)", BLOCK.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_in(target), link
