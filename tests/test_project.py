"""The project as a whole: its imports, its manual and its packaging."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from eval.locations import demo_folder
from retrieval import registry
from retrieval.registry import Descriptor, Encoder, Ranker, Sampler, Transform
from tests.eval.helpers import photos

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def imported_by(package):
    names = set()
    for file in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                names.add(node.module)
    return {name.partition(".")[0] for name in names}


def test_imports_point_one_way():
    assert "retrieval" in imported_by("eval") and "eval" in imported_by("cbir")
    assert not imported_by("retrieval") & {"eval", "cbir", "gradio", "pickle"}
    assert not imported_by("eval") & {"cbir", "gradio", "pickle"}


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    found = [file.parent for top in ("retrieval", "eval", "cbir") for file in (ROOT / top).rglob("*.py")]
    assert {".".join(folder.relative_to(ROOT).parts) for folder in found} == set(listed) - {"cbir.assets"}


def test_the_manual_names_every_method():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    names = [name for kind in (Descriptor, Sampler, Encoder, Transform, Ranker) for name in registry.methods(kind)]
    assert [name for name in names if not re.search(f"`{name}N?`", manual)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.skipif(not shutil.which("bash"), reason="the manual's commands are for bash")
@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda page: page.name)
def test_the_manuals_examples_run(page, tmp_path):
    """In order, in a folder with `photos/` and `query.jpg`. Examples in `console` fences need a network or a server."""
    photos(tmp_path / "photos")
    shutil.copy(sorted(demo_folder().glob("*/*.jpg"))[8], tmp_path / "query.jpg")
    for language, source in EXAMPLE.findall(page.read_text("utf-8")):
        shell = ["bash", "-ec", f'cbir() {{ "$0" -m cbir "$@"; }}\n{source}', sys.executable]
        done = subprocess.run(
            shell if language == "sh" else [sys.executable, "-c", source],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{source}\n{done.stderr}"
