"""The script that builds the wheels is too slow to run here, but its checks are not."""

import importlib
import platform
import zipfile
from pathlib import Path

import pytest
from rebuilding import ROOT

from spmm_cy import info
from spmm_cy.core import _core


def test_a_wheel_that_lacks_an_instruction_set_is_refused(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "tools")
    script = importlib.import_module("build_wheels")  # which also looks up its tools' versions
    wheel, core = tmp_path / "spmm_cy.whl", Path(_core.__file__)
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.write(core, f"spmm_cy/core/{core.name}")
    here, other = script.X86_64, script.AARCH64
    if platform.machine() == other.name:
        here, other = other, here

    script.check_instruction_sets(wheel, here._replace(isas=info()["isas"]))
    with pytest.raises(SystemExit, match=f"lacks the kernels for {', '.join(other.isas[1:])}"):
        script.check_instruction_sets(wheel, other)
