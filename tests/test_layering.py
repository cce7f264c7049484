"""Imports point one way: down the layers of each package, and from the study to the library."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

from spmm_cy.formats import CSR, FORMATS

SOURCE = Path(__file__).parents[1] / "src"

# A part may import those before it, but none of its own layer.
LAYERS = {
    "spmm_cy": [
        "files generators",
        "hardware",
        "core",
        "analysis io kernels",
        "timing perfmodel",
        "formats",
        "planner",
        "api",
        "prediction product torch",
        "calibration",
        "__init__",
        "cli",
    ],
    "spmm_study": ["__init__", "result_files models matrices", "bench report", "config", "jobs"],
}
HEIGHTS = {
    (package, part): (package == "spmm_study", height)
    for package, layers in LAYERS.items()
    for height, layer in enumerate(layers)
    for part in layer.split()
}
MODULES = sorted(file.relative_to(SOURCE) for file in SOURCE.rglob("*.py"))


def imported(module):
    for node in ast.walk(ast.parse((SOURCE / module).read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), ".".join(module.parts[:-1]))
            yield from (f"{base}.{alias.name}" for alias in node.names)


def part_of(name):
    package, part, *_ = *name.split("."), "__init__"
    return (package, part) if (package, part) in HEIGHTS else (package, "__init__")


def test_imports_point_down():
    upward = []
    for module in MODULES:
        own = module.with_suffix("").parts[:2]
        others = {part_of(name) for name in imported(module) if name.startswith("spmm_")} - {own}
        upward += [(str(module), other) for other in others if HEIGHTS[other] >= HEIGHTS[own]]
    assert upward == []


def test_the_report_reads_result_files_and_starts_no_benchmark():
    names = [name for m in MODULES if m.parts[1] == "report" for name in imported(m)]
    assert names and not [n for n in names if re.match(r"spmm_cy\.(api|core|timing)", n)]


@pytest.mark.parametrize("format", [f for f in FORMATS if f is not CSR], ids=lambda f: f.name)
def test_no_module_outside_its_folder_names_a_format(format):
    words = type(format).__name__, type(format).__module__.removeprefix("spmm_cy."), format.name
    pattern = re.compile(r"\b(" + "|".join(map(re.escape, words)) + r")\b")
    files = [
        file
        for file in SOURCE.rglob("*")
        if file.suffix in (".py", ".pyx", ".pxi", ".c", ".h", ".build")
        and pattern.search(file.read_text())
    ]
    assert files and all(file.is_relative_to(SOURCE / "spmm_cy/formats") for file in files)
