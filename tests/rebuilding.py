"""For the tests that build the package again, in another way, and test that build."""

import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run(*command, check=True, cwd=ROOT, **environment):
    """What the command printed. The tools of this Python's environment come first on its PATH."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    result = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | {"PATH": path, "OMP_WAIT_POLICY": "passive"} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert not (check and result.returncode), f"{command} failed:\n{result.stdout[-8000:]}"
    return result.stdout


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def install(folder, *options, **environment):
    """Builds with meson into `folder`; gives the place to import from, and what meson printed."""
    objects, package = folder / "objects", folder / "package"
    shutil.rmtree(package, ignore_errors=True)
    places = [f"-Dpython.{kind}libdir={package}" for kind in ("plat", "pure")]
    log = run("meson", "setup", "--reconfigure", objects, *places, *options, **environment)
    log += run("meson", "install", "-C", objects, **environment)
    return package, log


def python_with(package):
    """A command and environment for this Python, with `package` as its spmm_cy.

    -S keeps out an editable install, whose import hook would come before any path.
    """
    known = [entry for entry in sys.path if "site-packages" in entry] + site.getsitepackages()
    search = os.pathsep.join([str(package), str(ROOT / "tests"), *known])
    return (sys.executable, "-S"), {"PYTHONPATH": search}
