from types import SimpleNamespace

import pandas as pd
import pytest
import yaml
from report.synthetic import ROOT

from spmm_study.bench import disassembly, vectorisation
from spmm_study.report.vectorisation import (
    CLASSES,
    WIDTHS,
    is_simd,
    scalar_findings,
    vectorisation_table,
)

BUILDS = [
    {"platform": "fx700", "variant": "native", "flags": "-O3"},
    {"platform": "fx700", "variant": "novec", "flags": "-O3 -fno-vectorize"},
]


def test_only_novec_turns_the_vectoriser_off():
    for variant, targets in yaml.safe_load((ROOT / "config/builds.yaml").read_text())[
        "builds"
    ].items():
        for families in targets.values():
            assert {is_simd(flags) for flags in families.values()} == {variant != "novec"}


def test_a_build_that_does_not_optimise_is_not_expected_to_vectorise():
    flags = "-O0", "-fopenmp", "-O3 -O1", "-O1 -ftree-vectorize"
    assert list(map(is_simd, flags)) == [False, False, False, True]


def test_the_table_has_a_column_for_all_that_a_build_records():
    assert (tuple(disassembly.CLASSES), vectorisation.WIDTHS) == (CLASSES, WIDTHS)


def test_the_table_has_a_row_for_each_kernel_that_was_recorded():
    traced = {"instructions": {"sve": 2, "scalar": 1}, "arithmetic": {"1": "scalar", "16": "sve"}}
    crossed = {"instructions": {"scalar": 3}, "arithmetic": None}
    builds = [BUILDS[0] | {"kernels": {"v1": traced}}, BUILDS[1] | {"kernels": {"v3": crossed}}]
    table = vectorisation_table(SimpleNamespace(builds=[*builds, BUILDS[0]]))
    columns = ["build", "kernel", "simd", "traced", "sve_instructions", "arithmetic_n16"]
    assert table[columns].fillna("").to_numpy().tolist() == [
        ["native", "v1", True, True, 2, "sve"],
        ["novec", "v3", False, False, 0, ""],
    ]


@pytest.mark.parametrize(
    ("points", "sentences"),
    [
        ([("native", "v1", 1, "scalar"), ("novec", "v1", 16, "scalar")], []),
        ([("native", "v1", 16, "sve"), ("native", "tuned", 16, None)], []),
        (
            [("native", kernel, n, "scalar") for kernel in ("reference", "v1") for n in (16, 2)],
            ["The build native allows SIMD, but ran scalar code in reference, v1 at n = 2, 16."],
        ),
        (
            [("native", "v1", 16, "neon"), ("native", "v1", 16, "sve")],
            ["The build native is for SVE, but ran NEON code in v1 (some settings) at n = 16."],
        ),
    ],
)
def test_a_simd_build_that_did_not_run_as_one_is_called_out(points, sentences):
    frame = pd.DataFrame(points, columns=["build", "kernel", "n", "arithmetic"])
    results = SimpleNamespace(builds=BUILDS, points=frame.assign(isa="sve"))
    assert list(scalar_findings(results)) == sentences


def test_results_that_recorded_nothing_are_not_called_out(paper):
    assert vectorisation_table(paper).empty
    assert not list(scalar_findings(paper.platforms[0]))
