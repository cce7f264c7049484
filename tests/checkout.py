"""A scratch copy of the project in which to run Snakemake."""

import contextlib
import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
import venv
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PARTS = """LICENSE README.md Snakefile config examples meson.* profiles pyproject.toml run src tools
workflow"""
# Each of the many short jobs starts Python, and none of their timings matters.
LOW_CPU = {"OMP_WAIT_POLICY": "passive", "PYTHONDONTWRITEBYTECODE": "", "PIP_COMPILE": "false"}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.05)
    return value


def plain_snakemake(folder):
    """The command of a Snakemake whose environment has this one's packages, but none of ours."""
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/python*/site-packages")
    (site / "packages.pth").write_text(sysconfig.get_path("purelib"))  # its .pth files go unread
    return [str(folder / "bin/python"), "-m", "snakemake"]


@dataclass
class Checkout:
    root: Path
    config: tuple[str, ...] = ("study=smoke",)
    study: str = "smoke"
    caller: Path | None = None  # the folder from which ./run is called, if it is

    @classmethod
    def create(cls, root):
        root.mkdir(parents=True, exist_ok=True)
        parts = [part for pattern in PARTS.split() for part in ROOT.glob(pattern)]
        subprocess.run(["cp", "-a", *parts, root], check=True)
        checkout = cls(root)
        # Other tests run meanwhile, so waiting for a quiet machine would be in vain.
        checkout.edit("config/studies/smoke.yaml", "retake_budget: 0.1", "retake_budget: 0")
        return checkout

    def copy(self, root):
        shutil.copytree(self.root, root)
        return Checkout(root, self.config)

    @property
    def results(self):
        return self.root / "results" / self.study

    @contextlib.contextmanager
    def start(self, *arguments, config=(), env=None):
        """Snakemake in the background; all that it started is ended afterwards."""
        settings = [*self.config, *config]
        start = ["workflow/envs/launch.py", self.caller] if self.caller else ["-m", "snakemake"]
        command = [sys.executable, *start, *arguments]
        command += ["--config", *settings] if settings else []
        with (self.root / "output.txt").open("w") as output:
            process = subprocess.Popen(
                command,
                cwd=self.root,
                env=os.environ | LOW_CPU | {"CCACHE_BASEDIR": str(self.root)} | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def output(self):
        return (self.root / "output.txt").read_text()

    def run(self, *arguments, fails=False, **options):
        with self.start(*arguments, **options) as process:
            status = process.wait(900)
        assert bool(status) == fails, self.output()[-2500:]
        return self.output()

    def pending(self, *arguments, **options):
        """What a run would do, as {rule: [the wildcards of each job]}."""
        return jobs_in(self.run("--dry-run", *arguments, **options))

    def edit(self, name, old, new):
        file = self.root / name
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new, 1))

    def append(self, name, text):
        with (self.root / name).open("a") as stream:
            stream.write(text)

    def samples(self, experiment, platform="local"):
        return json.loads((self.results / platform / f"samples/{experiment}.json").read_text())

    def table(self, name):
        with (self.results / f"tables/{name}.csv").open(newline="") as stream:
            return list(csv.DictReader(stream))


def jobs_in(output):
    jobs = {}
    for rule, lines in re.findall(r"^(?:local)?rule (\w+):\n((?: +.*\n)*)", output, re.MULTILINE):
        fields = dict(line.strip().partition(": ")[::2] for line in lines.splitlines())
        job = dict(re.findall(r"(\w+)=([^,]*)", fields.get("wildcards", "")))
        jobs.setdefault(rule, []).append(
            job | {key: fields.get(key) for key in ("threads", "resources")}
        )
    return jobs


def swept(jobs):
    return {job["experiment"] for job in jobs.get("sweep", [])}
