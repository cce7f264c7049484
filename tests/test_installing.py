"""Installed outside the checkout, with NumPy and SciPy alone, the README's example runs."""

import re
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy
import pytest
import scipy
from rebuilding import CYTHON_CACHE, ROOT, compiler_wrapper, run

pytestmark = pytest.mark.installs

PIP = (sys.executable, "-m", "pip")
# The folder is as deep as ./run's, for ccache to know it. Debian 12's pip has no -C.
BUILD = ("--no-deps", "--config-settings=build-dir=build/objects")


@pytest.fixture(scope="module")
def installs(need, tmp_path_factory):
    need("git")
    folder = tmp_path_factory.mktemp("installs")
    # The working tree as it stands: an sdist and a git URL hold only what is committed.
    repository = folder / "repository"
    run("git", "init", repository)
    git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost")
    run(*git, f"--work-tree={ROOT}", "add", "--all")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=All")
    run(*git, "reset", "--hard")

    build = partial(run, CC=str(compiler_wrapper(folder / "cc", "cc")), **CYTHON_CACHE)

    def by_git_url():  # in an isolated environment, so pyproject.toml must name all it needs
        build(*PIP, "install", *BUILD, f"--target={folder / 'git'}", f"git+{repository.as_uri()}")

    def by_sdist_and_wheel():  # pip installs an sdist in just these two steps
        run(sys.executable, "-m", "build", "--sdist", "-nx", f"--outdir={folder}", repository)
        (sdist,) = folder.glob("*.tar.gz")
        build(*PIP, "wheel", *BUILD, "--no-build-isolation", "--no-cache-dir", sdist, cwd=folder)
        (wheel,) = folder.glob("*.whl")
        run(*PIP, "install", "--no-deps", f"--target={folder / 'wheel'}", wheel)

    with ThreadPoolExecutor(2) as pool:
        for done in [pool.submit(by_git_url), pool.submit(by_sdist_and_wheel)]:
            done.result()
    return folder


@pytest.mark.parametrize("route", ["git", "wheel"])
def test_the_readme_example(installs, route, tmp_path):
    site = installs / route
    for module in (numpy, scipy):
        for entry in Path(module.__file__).parents[1].glob(f"{module.__name__}*"):
            (site / entry.name).symlink_to(entry)
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    where = "import spmm_cy; print(spmm_cy.__file__)"
    printed = run(sys.executable, "-S", "-c", f"{example}\n{where}", cwd=tmp_path, PYTHONPATH=site)
    assert printed.splitlines()[-1] == str(site / "spmm_cy/__init__.py")


def test_the_wheel_holds_the_library_and_nothing_else(installs):
    (wheel,) = installs.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        files = {Path(name) for name in archive.namelist() if ".dist-info/" not in name}
    assert {file.parts[0] for file in files} == {"spmm_cy"}
    source = ROOT / "src"
    python = ("*.py", "*.pyi", "py.typed", "*.json")
    expected = {f.relative_to(source) for p in python for f in source.glob(f"spmm_cy/**/{p}")}
    assert {file for file in files if file.suffix != ".so"} == expected
