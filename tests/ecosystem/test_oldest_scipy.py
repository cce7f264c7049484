"""The tests of `accelerate`, and SciPy's own, under the oldest SciPy and NumPy that we support."""

import os
import sys
import tomllib

import pytest
from rebuilding import PYTEST, ROOT, run

pytestmark = pytest.mark.installs

PINS = ("numpy==1.24.0", "scipy==1.11.1")  # SciPy withdrew 1.11.0


def test_the_pins_are_the_oldest_series_that_we_support():
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert required == [pin.replace("==", ">=").rpartition(".")[0] for pin in PINS]


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="they have no wheels for this Python")
def test_the_oldest_versions():
    site = ROOT / "build" / f"oldest-{os.uname().machine}" / "-".join(PINS).replace("==", "-")
    if not site.exists():
        partial = site.with_name("partial")  # an interrupted install must not count as cached
        options = ("--no-deps", "--no-compile", "--only-binary=:all:", "--upgrade")
        run(sys.executable, "-m", "pip", "install", *options, f"--target={partial}", *PINS)
        partial.rename(site)

    # The plugins of pytest that are installed may need a newer NumPy.
    environment = {"PYTHONPATH": str(site), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    versions = "import numpy, scipy; print(numpy.__version__, scipy.__version__)"
    printed = run(sys.executable, "-c", versions, **environment)
    assert printed.split() == [pin.partition("==")[2] for pin in PINS]

    files = [f"tests/ecosystem/test_{name}.py" for name in ("accelerate", "scipy_suite")]
    printed = run(sys.executable, *PYTEST, *files, **environment)
    assert " passed" in printed and "has no tests" not in printed
