import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def shared():
    """The folder of real matrices and sample files that may lie beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("no folder of sample matrices at ../shared")
    return folder


@pytest.fixture(scope="session")
def need():
    """need(tool, ...) gives the first's path; a missing one skips the test, or fails it in CI."""

    def find(*tools):
        missing = [tool for tool in tools if shutil.which(tool) is None]
        if missing:
            stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            stop(f"not installed: {', '.join(missing)}")
        return shutil.which(tools[0])

    return find
