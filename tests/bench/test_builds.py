import ctypes
import json
import platform
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import yaml
from paper_checks import check, ragged

import spmm_cy
from spmm_cy.analysis.problem import Problem
from spmm_cy.core.instruction_sets import ISAS
from spmm_cy.hardware.topology import detect
from spmm_cy.kernels.baselines import Build
from spmm_cy.kernels.registry import PAPER_KERNELS, PUBLISHED
from spmm_study.bench import build_records, builds, compilers
from spmm_study.bench.compilers import CompilerError
from spmm_study.bench.kernel_loader import KernelLoader
from spmm_study.bench.own_kernels import OwnKernel
from spmm_study.bench.points import Case, Point
from spmm_study.bench.sweep import Sweep
from spmm_study.config import digests
from spmm_study.jobs import logs, timing_jobs

ROOT = Path(__file__).resolve().parents[2]
VARIANTS = yaml.safe_load((ROOT / "config/builds.yaml").read_text())["builds"]
A = ragged()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds, with odd names")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda v: builds.build_variant(v, VARIANTS[v], ROOT, folder / v), VARIANTS))
    return folder


def record(folder):
    return json.loads((folder / "build.json").read_text())


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_kernel_of_every_variant(built, variant):
    build = Build.load(built / variant)
    for kernel in PAPER_KERNELS:
        for n in (1, 7, 16, 37, 130):
            check(build, kernel, A, n, threads=2 if build.openmp else 1)


def test_each_variant_runs_its_own_code(built):
    loaded = [Build.load(), *(Build.load(built / variant) for variant in VARIANTS)]
    assert len({build.address("spmm_reference") for build in loaded}) == 1 + len(VARIANTS)


def test_vector_instructions_are_in_native_and_not_in_novec(built):
    assert record(built / "native")["vector_instructions"] > 0
    assert record(built / "novec")["vector_instructions"] == 0


def test_each_kernels_arithmetic_is_recorded_at_each_width(built):
    native, novec = record(built / "native"), record(built / "novec")
    assert native["traced"] and list(native["kernels"]) == list(PAPER_KERNELS)
    for name in PUBLISHED:
        counts, by_width = (native["kernels"][name][key] for key in ("instructions", "arithmetic"))
        assert list(by_width) == [str(2**power) for power in range(9)]
        assert all(counts[kind] for kind in by_width.values())
        if not PAPER_KERNELS[name].uses_simd:
            assert set(novec["kernels"][name]["arithmetic"].values()) == {"scalar"}
    assert native["kernels"]["reference"]["arithmetic"]["256"] != "scalar"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="SVE runs one column as a vector")
def test_a_points_arithmetic_follows_its_build_width_and_knobs(built):
    loader = KernelLoader({variant: built / variant for variant in ("native", "novec")})

    def arithmetic(build, kernel, n, **knobs):
        case = Case("m", "float32", n, 1, "serial", "close")
        X, Y = (np.ones((size, n), np.float32) for size in A.shape[::-1])
        return loader.bind(Point(case, kernel, build, tuple(knobs.items())), A, X, Y).arithmetic()

    for build in ("native", "package"):
        assert arithmetic(build, "tiled", 130, tile=64) in ("sse", "avx", "avx512")
        assert arithmetic(build, "tiled", 130, tile=1) == arithmetic(build, "tiled", 1) == "scalar"
    assert arithmetic("novec", "tiled", 130, tile=64) == "scalar"
    assert arithmetic("package", "tuned", 130) is None


def test_an_llvm_option_that_the_compiler_lacks_is_left_out(need, tmp_path):
    kept = "-O1 -mllvm -prefer-predicate-over-epilogue=predicate-dont-vectorize"
    settings = {"any": {"any": f"{kept} -mllvm -no-such-option -fopenmp"}}
    made = builds.build_variant("mine", settings, ROOT, tmp_path, need("clang-19"))
    assert made["flags"] == f"{kept} -fopenmp"
    assert "no-such-option" not in " ".join(made["commands"])
    assert "remark: " in (tmp_path / builds.REPORT).read_text()


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_flags_go_to_the_compiler_and_none_to_the_linker(built, variant):
    made = record(built / variant)
    flags = builds.flags_for(variant, VARIANTS[variant], made["target"], made["family"])
    *compiles, link = map(shlex.split, made["commands"])
    for command in compiles:
        options = command[command.index(flags[0]) : command.index("-c")]
        assert [word for word in options if not word.startswith("-DSPMM")] == [*flags, "-fPIC"]
    assert not set(flags) & set(link)


def test_each_build_keeps_its_compilers_report_and_its_disassembly(built):
    native, novec = ((built / name / builds.REPORT).read_text() for name in ("native", "novec"))
    assert "optimized: loop vectorized" in native and "loop vectorized" not in novec
    assert "<spmm_reference>:" in (built / "native" / build_records.DISASSEMBLY).read_text()


def own_build(folder, file, text, variant="portable", **declared):
    (folder / file).write_text(text)
    own = OwnKernel("mine", str(folder / file), **declared)
    builds.build_variant(variant, VARIANTS[variant], ROOT, folder / "built", own=own)
    return build_records.load(folder / "built")


def multiplies(build, **knobs):
    X, Y = (np.ones((size, 21), np.float32) for size in A.shape[::-1])
    build.bind("mine", A, X, Y, 2, **knobs)()
    return np.allclose(Y, A @ X, atol=1e-4)


def test_a_studys_kernel_has_the_simd_layer_knobs_and_scratch(tmp_path):
    text = (ROOT / "tests/compatibility/mine.c").read_text().replace("../isa/", "")
    declared = {"knobs": {"tile": 5}, "simd": True, "scratch": ["cols", "tile", 2]}
    build = own_build(tmp_path, "mine.c", text, "native", **declared)
    assert multiplies(build) and multiplies(build, tile=3)
    assert build.isa_of("mine") == spmm_cy.info()["isa"]
    assert build.kernels["mine"].scratch(rows=1, cols=7, n=9, tile=3) == 42


def test_a_cython_kernels_globals_have_their_values(tmp_path):
    text = (ROOT / "examples/study/pairs.pyx").read_text().replace("spmm_pairs", "spmm_mine")
    text = text.replace("cdef public", "cdef float one = 1\ncdef public").replace(
        "a * u", "one * a * u"
    )
    assert multiplies(own_build(tmp_path, "mine.pyx", text))
    assert re.search(
        r"mine\.pyx:\d+:.*vectorized", (tmp_path / "built" / builds.REPORT).read_text()
    )


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("KERNEL spmm_mine(const share s) { oops }", r"mine\.c:2:.*oops"),
        ("KERNEL spmm_yours(const share s) {}", "defines no public function spmm_mine"),
        ("void lost(void); KERNEL spmm_mine(const share s) { lost(); }", "undefined symbol: lost"),
    ],
)
def test_a_kernel_that_does_not_compile_or_load_is_named(tmp_path, text, complaint):
    with pytest.raises(CompilerError, match=complaint):
        own_build(tmp_path, "mine.c", f'#include "kernel.h"\n{text}')
    assert not (tmp_path / "built/build.json").exists()


def test_a_kernel_that_crashes_is_built_untraced_and_its_sweep_names_the_point(tmp_path):
    text = "KERNEL spmm_mine(const share s) { if (s.n < 8) *(volatile int *)8 = 0; }"
    own_build(tmp_path, "mine.c", f'#include "kernel.h"\n{text}')
    assert not record(tmp_path / "built")["traced"]
    scipy.sparse.save_npz(tmp_path / "A.npz", A)
    point = Point(Case("A", "float32", 3, 1, "serial", "close"), "mine", "v")
    files, sizes = {"A": tmp_path / "A.npz"}, {"A": Problem(*A.shape, A.nnz)}
    job = Sweep(
        [point], files, sizes, {"v+mine": tmp_path / "built"}, detect(), 1, 0, 1e9, 1, False
    )
    job = replace(job, note=partial(logs.write, tmp_path / "log", echo=False))
    with pytest.raises(RuntimeError, match=r"Segmentation fault.* verifying mine \(v\) on A.* n=3"):
        timing_jobs._run(job, logs.Progress(tmp_path / "log", ""))


def test_fast_math_leaves_subnormals_alone(built):
    Build.load(built / "native")
    assert (np.float32(2e-38) / np.float32(4)).view(np.uint32) > 0


def test_serial_refuses_threads(built):
    with pytest.raises(ValueError, match="no OpenMP"):
        check(Build.load(built / "serial"), "v1", A, 4, threads=2)


def test_a_forced_instruction_set_bounds_every_build(built, monkeypatch):
    monkeypatch.setenv("SPMM_CY_ISA", "scalar")
    assert Build.load(built / "native").isa_of("tiled_prefetch") == "scalar"
    monkeypatch.setenv("SPMM_CY_ISA", ISAS[-1])
    check(Build.load(built / "portable"), "tiled_prefetch", A, 20)


def test_the_sources_in_the_digests_alone_give_the_same_build(built, tmp_path):
    for source in (ROOT / "src").rglob("*.[ch]"):
        name = str(source.relative_to(ROOT / "src"))
        if name in digests.BUILD and name in digests.sweep_sources(PAPER_KERNELS):
            (tmp_path / "src" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, tmp_path / "src" / name)
    again = builds.build_variant("portable", VARIANTS["portable"], tmp_path, tmp_path / "again")
    assert again["hash"] == record(built / "portable")["hash"] != record(built / "native")["hash"]


@pytest.mark.parametrize(
    ("changed", "complaint"), [({"format": 2}, "newer"), ({"isa": "altivec"}, "built for altivec")]
)
def test_a_build_that_cannot_run_here_is_refused(built, tmp_path, changed, complaint):
    (tmp_path / "build.json").write_text(json.dumps(record(built / "native") | changed))
    with pytest.raises((ValueError, RuntimeError), match=complaint):
        Build.load(tmp_path)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [({"any": {"any": "-fno-such-flag"}}, "no-such-flag"), ({"vax": {"any": "-O3"}}, "no flags")],
)
def test_wrong_flags_leave_a_message_and_no_build(tmp_path, settings, complaint):
    with pytest.raises(CompilerError, match=complaint):
        builds.build_variant("mine", settings, ROOT, tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_package_has_the_same_record(built, tmp_path):
    package = build_records.describe_package(tmp_path)
    assert package.keys() == record(built / "native").keys()
    assert package["isa"] == spmm_cy.info()["isa"]
    assert {"-O3", "-fopenmp"} <= set(package["flags"].split())
    assert ("-mavx2" in package["flags"]) == (package["isa"] == "avx2")
    check(Build.load(tmp_path), "reference", A, 5)
    with pytest.raises(CompilerError, match="needs altivec"):
        build_records.describe_package(tmp_path, require_isa="altivec")


def test_the_packages_hash_covers_the_librarys_kernels_and_the_papers():
    hashed = {file.parent.name for file in build_records._compiled_kernels()}
    assert hashed >= {"core", "kernels"} and "io" not in hashed


TRACER = """
unsigned long trace;
void __sanitizer_cov_trace_pc(void) {
    trace = trace * 1000003 + (unsigned long)__builtin_return_address(0);
}
"""


def test_every_knob_changes_the_code_that_runs(tmp_path):
    """The compiler reports each basic block as it runs, and the tracer hashes their sequence."""
    command = [
        *compilers.for_papers().command,
        "-shared",
        "-fPIC",
        "-xc",
        "-",
        "-o",
        tmp_path / "t.so",
    ]
    subprocess.run(command, input=TRACER, text=True, check=True)
    trace = ctypes.c_ulong.in_dll(ctypes.CDLL(tmp_path / "t.so", ctypes.RTLD_GLOBAL), "trace")
    flags = {"any": {"any": "-O2 -fsanitize-coverage=trace-pc"}}
    builds.build_variant("traced", flags, ROOT, tmp_path)
    build = Build.load(tmp_path)

    def path_taken(kernel, **knobs):
        trace.value = 0
        check(build, kernel, A, 37, **knobs)
        return trace.value

    for kernel, entry in PAPER_KERNELS.items():
        assert path_taken(kernel) == path_taken(kernel) != 0
        for name, knob in entry.knobs.items():
            if name == "split":  # it acts between threads: see test_single_runs.py
                continue
            values = knob.choices or (knob.minimum, 2, 4, 8, 16)
            paths = {path_taken(kernel, **{name: value}) for value in values}
            assert len(paths) == len(values), (kernel, name)
