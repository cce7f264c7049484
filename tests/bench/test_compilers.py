import os
import subprocess
import sys

import pytest

from spmm_study.bench import compilers
from spmm_study.bench.compilers import CompilerError


@pytest.fixture
def without_openmp(tmp_path, need):
    script = tmp_path / "plain-cc"
    script.write_text(
        f'#!/bin/sh\ncase "$*" in *-fopenmp*) exit 1;; esac\nexec {need("cc")} "$@"\n'
    )
    script.chmod(0o755)
    return script


def test_a_named_compiler_comes_before_cc_and_cc_before_the_path(monkeypatch):
    monkeypatch.setenv("CC", "cc -O1")
    assert compilers.choose().command == ("cc", "-O1")
    assert compilers.choose("cc -O2").command == ("cc", "-O2")


def test_the_papers_kernels_go_to_gcc_unless_another_is_named(need, monkeypatch, tmp_path):
    (tmp_path / "cc").write_text(f'#!/bin/sh\nexec {need("clang-19", "gcc")} "$@"\n')
    (tmp_path / "cc").chmod(0o755)
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert (str(compilers.choose()), str(compilers.for_papers())) == ("cc", "gcc")
    monkeypatch.setenv("CC", "cc -O1")
    assert str(compilers.for_papers()) == "cc -O1"
    assert str(compilers.for_papers("cc -O2")) == "cc -O2"


def test_no_compiler(monkeypatch, tmp_path):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setattr(compilers, "TOOLSETS", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CompilerError, match=r"No C compiler.*Install"):
        compilers.preflight()
    with pytest.raises(CompilerError, match="'fcc -Nclang' is not on the PATH"):
        compilers.preflight("fcc -Nclang")


def test_no_openmp(without_openmp):
    with pytest.raises(CompilerError, match=r"plain-cc cannot build.*OpenMP.*Install"):
        compilers.preflight(str(without_openmp))


def test_a_default_compiler_without_openmp_is_passed_over(without_openmp, monkeypatch):
    without_openmp.rename(without_openmp.with_name("cc"))
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(without_openmp.parent), prepend=os.pathsep)
    assert compilers.choose().command != ("cc",)
    compilers.preflight()


def test_the_script_needs_no_packages(without_openmp):
    def run(cc):
        command = [sys.executable, "-I", "-S", compilers.__file__]
        return subprocess.run(command, env=os.environ | {"CC": cc}, capture_output=True, text=True)

    assert run("cc").stdout == "cc\n"
    refusal = run(str(without_openmp))
    assert refusal.returncode == 1
    assert "OpenMP" in refusal.stderr and "Traceback" not in refusal.stderr
