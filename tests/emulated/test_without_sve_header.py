"""An Arm node whose `cc` is like GCC 8.5: it vectorises for SVE, but has no arm_sve.h."""

import json
import os
import shlex
import shutil
import sys

import cross_build
import pytest
import yaml
from rebuilding import ROOT, compiler_wrapper, run, script

from spmm_study.bench import compilers
from spmm_study.bench.builds import build_variant
from spmm_study.bench.compilers import CompilerError

pytestmark = pytest.mark.emulated

NATIVE = yaml.safe_load((ROOT / "config/builds.yaml").read_text())["builds"]["native"]


@pytest.fixture
def old_gcc(need, tmp_path):
    (tmp_path / "arm_sve.h").write_text("#error there is no such header\n")
    path = f"PATH={shlex.quote(os.environ['PATH'])}"  # where ccache looks for the real one
    return script(tmp_path / "cc", f'{path} exec {need(cross_build.GCC)} -I{tmp_path} "$@"')


@pytest.fixture
def node(old_gcc, monkeypatch):
    """The folder that is all of the PATH."""
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(old_gcc.parent))
    monkeypatch.setattr(compilers, "TOOLSETS", old_gcc.parent)
    return old_gcc.parent


def install_newer_gcc(node):
    gcc = shutil.which(cross_build.GCC, path=os.defpath)
    compiler_wrapper(node / "gcc-12", gcc, cross_build.BELOW_SVE)


def test_the_library_passes_it_over_unless_it_is_named(node, monkeypatch):
    assert str(compilers.choose()) == "cc"
    install_newer_gcc(node)
    assert str(compilers.choose()) == "gcc-12"
    monkeypatch.setenv("CC", "cc")
    assert str(compilers.choose()) == "cc"


def test_pip_passes_it_over_too(node):
    install_newer_gcc(node)
    on_arm = "import os, platform; platform.machine = lambda: 'aarch64'"
    ask = f"{on_arm}; import build_backend; print(os.environ['CC'])"
    assert run(sys.executable, "-c", ask, PYTHONPATH=str(ROOT / "tools")) == "gcc-12\n"


def test_it_builds_all_of_the_papers_that_needs_no_intrinsics(node):
    install_newer_gcc(node)
    record = build_variant("native", NATIVE, ROOT, node / "native", None, "sve", "a64fx")
    by_another = [command for command in record["commands"] if not command.startswith("cc ")]
    assert by_another and all("tiled_prefetch.c" in command for command in by_another)
    assert "sve" in record["isas"] and record["sve_instructions"] > 0

    # Made on another CPU, it has static counts only, and says so.
    assert not record["traced"]
    for kernel in record["kernels"].values():
        assert kernel["instructions"] and kernel["arithmetic"] is None


def test_with_no_other_the_fx700_study_stops_with_a_hint(node):
    with pytest.raises(CompilerError, match=r"arm_sve\.h.*Load a module"):
        compilers.preflight(require_isa="sve")
    with pytest.raises(CompilerError, match=r"arm_sve\.h.*Load a module"):
        build_variant("native", NATIVE, ROOT, node / "native", require_isa="sve", target="a64fx")


ON_THE_A64FX = """
import json, sys, numpy, scipy.sparse, spmm_cy
from spmm_study.bench.build_records import describe_package
X = numpy.arange(15.0).reshape(3, 5)
assert (spmm_cy.spmm(scipy.sparse.csr_array(2 * numpy.eye(3)), X) == 2 * X).all()
try:
    describe_package(sys.argv[1], require_isa="sve")
except RuntimeError as error:
    print(json.dumps([spmm_cy.info()["isa"], str(error)]))
"""


def test_with_no_other_the_library_runs_neon_and_says_so(old_gcc, need, tmp_path):
    need(*cross_build.TOOLS)
    folder = cross_build.CACHE / "old-gcc"  # beside the other build, whose objects ccache has
    shutil.rmtree(folder, ignore_errors=True)
    package, log = cross_build.build(folder, str(old_gcc))
    assert "no arm_sve.h" in log
    python = cross_build.python(tmp_path / "a64fx", "a64fx", package)
    *warning, answer = run(python, "-c", ON_THE_A64FX, tmp_path, SPMM_CY_ISA="").splitlines()
    # pip hides the build's warning, so the import repeats it.
    assert "arm_sve.h" in " ".join(warning)
    isa, refusal = json.loads(answer)
    assert isa == "neon" and "Load a module" in refusal
