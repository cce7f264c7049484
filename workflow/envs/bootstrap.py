"""Makes and updates .venv-<architecture>, with the standard library alone. activate.sh runs it.

usable                        succeeds if this Python can make the environment
update ARCHITECTURE           installs what is missing or stale; $SPMM_CY_EXTRAS names more lists
download ARCHITECTURE [3.X]   fetches the wheels for nodes that have no network
"""

import contextlib
import fcntl
import hashlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

LISTS = Path(__file__).resolve().parent
ROOT = LISTS.parents[1]
PINS = LISTS / "pins.txt"
NODE_PYTHONS = ("3.11", "3.12", "3.13")
SOURCE_ONLY = ("connection_pool",)  # pure Python, but published without a wheel
GLIBCS = ("manylinux_2_28", "manylinux_2_27", "manylinux_2_26", "manylinux_2_24", "manylinux2014")
PIP = ("-m", "pip", "--disable-pip-version-check", "--no-input")

# An editable install runs ninja at every import. If a source changes while jobs are starting,
# they would all compile into one folder at once.
QUEUEING_NINJA = """#!/bin/sh
export NINJA="${0%/*}/ninja"
exec 9>>"${0%/*}/../ninja.lock"
flock 9 2>/dev/null
exec "$NINJA" "$@"
"""


class Failure(Exception):
    pass


def run(*command: object, hint: str, lock: int | None = None) -> str:
    """Silent unless it fails. With the lock passed on, an orphan of a killed run still holds it."""
    done = subprocess.run(
        [str(word) for word in command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        pass_fds=[] if lock is None else [lock],
    )
    if done.returncode:
        raise Failure("\n".join([*done.stdout.splitlines()[-25:], hint]).strip())
    return done.stdout


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def digest(*files: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


class Environment:
    def __init__(self, architecture: str, lock: int) -> None:
        self.architecture, self.lock = architecture, lock
        self.folder = ROOT / f".venv-{architecture}"
        self.python = self.folder / "bin/python"
        self.state_file = self.folder / "installed.json"
        self.state: dict[str, str] = {}
        with contextlib.suppress(OSError, ValueError):
            self.state = json.loads(self.state_file.read_text())
        os.environ["PATH"] = f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        for variable in ("PYTHONPATH", "PYTHONHOME", "PIP_USER"):  # each would lead pip elsewhere
            os.environ.pop(variable, None)

    def update(self, extras: list[str]) -> None:
        if self.state.get("root") != str(ROOT) or not self.python.exists():
            self.create()
        self.install("study")
        for name in extras:
            self.install(name) if name == "checks" else self.install_peer(name)
        self.install_checkout()

    def create(self) -> None:
        """Anew after a move, since an environment is full of absolute paths."""
        compiler()
        say(f"Making {self.folder.name}; this happens once, and takes a few minutes.")
        shutil.rmtree(self.folder, ignore_errors=True)
        self.state = {}
        with self.step("root", str(ROOT)):
            base = sys._base_executable  # type: ignore[attr-defined]
            hint = f"{base} could not make {self.folder}. Is the disk full, or read-only?"
            run(base, "-m", "venv", self.folder, hint=hint, lock=self.lock)

    def install(self, name: str) -> None:
        requirements = LISTS / f"{name}.txt"
        version = digest(requirements, PINS)
        if self.state.get(name) == version:
            return
        say(f"Installing {requirements.relative_to(ROOT)}")
        wheels = ROOT / f".wheels-{self.architecture}"
        offline = wheels.is_dir() and name in ("study", "mkl")
        source = ["--no-index", "--find-links", wheels] if offline else []
        hint = (
            f"pip could not install {requirements.name}. If this node has no network, run "
            f"`./run --download-wheels {self.architecture} {python_version()}` on one that has."
        )
        with self.step(name, version):
            self.pip(*source, "-r", requirements, "-c", PINS, hint=hint)

    def install_peer(self, name: str) -> None:
        try:
            self.install(name)
        except Failure as failure:
            reasons = [line for line in str(failure).splitlines() if line.startswith("ERROR")]
            say(f"Going on without {name}, which pip could not install. {''.join(reasons[-1:])}")

    def install_checkout(self) -> None:
        build, ninja = self.folder / "build", self.folder / "bin/queueing-ninja"
        hint = "spmm_cy did not compile. Fix the error above, or set CC to another compiler."
        version = digest(ROOT / "pyproject.toml", PINS, Path(__file__))
        if self.state.get("checkout") != version or self.wants_another_compiler():
            os.environ["CC"] = compiler()
            say(f"Compiling spmm_cy with {os.environ['CC']}")
            shutil.rmtree(build, ignore_errors=True)
            self.state.pop("checkout", None)
            self.state["compiler"] = os.environ["CC"]
            with self.step("checkout", version):
                ninja.write_text(QUEUEING_NINJA)
                ninja.chmod(0o755)
                os.environ["NINJA"] = str(ninja)
                flags = "--no-index", "--no-deps", "--no-build-isolation"
                folder = f"--config-settings=build-dir={build}"  # pip has -C only from 23.1
                self.pip(*flags, folder, "--editable", ROOT, hint=hint)
                # The wheel holds the library alone, so the study is imported from the checkout.
                (site,) = self.folder.glob("lib/python*/site-packages")
                (site / "spmm_study.pth").write_text(f"{ROOT / 'src'}\n")
        # An import does this too, but would not show the compiler's message.
        run(ninja, "-C", build, hint=hint, lock=self.lock)

    def wants_another_compiler(self) -> bool:
        """After a module was loaded or CC was set, as the message on a missing arm_sve.h asks."""
        may_differ = os.environ.get("CC") or self.architecture == "aarch64"
        return bool(may_differ) and compiler() != self.state.get("compiler")

    def pip(self, *arguments: object, hint: str) -> None:
        run(self.python, *PIP, "install", *arguments, hint=hint, lock=self.lock)

    @contextlib.contextmanager
    def step(self, name: str, version: str) -> Iterator[None]:
        """No state is on disk meanwhile, so what an interrupt leaves behind is never trusted."""
        self.state_file.unlink(missing_ok=True)
        try:
            yield
        except Failure:  # unlike an interrupt, a failing pip cleans up after itself
            self.save()
            raise
        self.state[name] = version
        self.save()

    def save(self) -> None:
        if self.state:
            self.state_file.write_text(json.dumps(self.state))


def compiler() -> str:
    return run(sys.executable, "-I", ROOT / "src/spmm_study/bench/compilers.py", hint="").strip()


def python_version() -> str:
    return "{}.{}".format(*sys.version_info)


def is_usable() -> bool:
    headers = Path(sysconfig.get_path("include"), "Python.h").exists()
    can_make_one = headers and importlib.util.find_spec("ensurepip") is not None
    return sys.version_info >= (3, 11) and can_make_one


def update(architecture: str) -> None:
    extras = os.environ.get("SPMM_CY_EXTRAS", "").replace(",", " ").split()
    if unknown := set(extras) - {"checks", "aocl", "graphblas"}:
        raise Failure(f"SPMM_CY_EXTRAS names {unknown.pop()}; choose from aocl, graphblas, checks.")
    x86 = architecture == "x86_64"
    extras = [name for name in ["mkl", *extras] if x86 or name not in ("mkl", "aocl")]

    lock = os.open(ROOT / f".venv-{architecture}.lock", os.O_CREAT | os.O_RDWR, 0o666)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        say(f"Waiting for another process that is updating .venv-{architecture}")
        fcntl.flock(lock, fcntl.LOCK_EX)
    except OSError:
        say("This file system has no locks: start the first run on it with --jobs 1.")
    Environment(architecture, lock).update(extras)


def download(architecture: str = "aarch64", *pythons: str) -> None:
    wheels, draft = ROOT / f".wheels-{architecture}", ROOT / f".wheels-{architecture}.part"
    hint = (
        f"pip could not fetch the wheels. Check the network, and that {architecture} is what "
        "`uname -m` prints on the nodes."
    )
    pinned = "-c", PINS, "--find-links", draft
    run(sys.executable, *PIP, "wheel", "--no-deps", "-w", draft, *pinned, *SOURCE_ONLY, hint=hint)
    platforms = [f"--platform={glibc}_{architecture}" for glibc in GLIBCS]
    lists = [f"-r{LISTS / name}.txt" for name in ["study", "mkl"][: 1 + (architecture == "x86_64")]]
    for python in pythons or NODE_PYTHONS:
        say(f"Fetching the wheels for {architecture} and Python {python}")
        target = "--only-binary=:all:", f"--python-version={python}", *platforms
        run(sys.executable, *PIP, "download", "-d", draft, *target, *pinned, *lists, hint=hint)
    wheels.mkdir(exist_ok=True)  # only now: its presence keeps the nodes off the network
    for wheel in draft.iterdir():
        wheel.replace(wheels / wheel.name)
    draft.rmdir()
    say(f"The nodes will install from {wheels.name}")


if __name__ == "__main__":
    action, *arguments = sys.argv[1:]
    if action == "usable":
        sys.exit(not is_usable())
    try:
        download(*arguments) if action == "download" else update(*arguments)
    except (Failure, OSError) as failure:
        sys.exit(f"Error: {failure}")
    except KeyboardInterrupt:
        sys.exit("The set-up was interrupted. The same command starts it again.")
