"""A real Slurm on loopback: two nodes that are both this machine, all in a scratch folder."""

import contextlib
import getpass
import os
import secrets
import shlex
import shutil
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from checkout import wait_for

NODES = ("one", "two")

CONFIGURATION = """\
ClusterName=loopback
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
EnforcePartLimits=ALL
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
MinJobAge=3600
KillWait=2
{nodes}
PartitionName=fx700 Nodes=ALL MaxTime=24:00:00 State=UP
"""
NODE = (
    "NodeName={name} NodeHostname=localhost NodeAddr=127.0.0.1 Port={port} "
    "CPUs={cpus} RealMemory=4096"
)


@dataclass
class Cluster:
    env: dict[str, str]  # for a client
    cores: int

    def ask(self, command):
        words = shlex.split(command)
        done = subprocess.run(words, env=os.environ | self.env, capture_output=True, text=True)
        return done.stdout.splitlines()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def write_shims(folder, configuration):
    uname = shutil.which("uname")
    # Inside a job Snakemake drops SLURM_CONF, and a client would then look for a controller by DNS.
    clients = ("srun", "sbatch", "squeue", "scancel", "sinfo", "scontrol", "sacct", "sacctmgr")
    shims = {
        **{c: f'SLURM_CONF={configuration} exec {shutil.which(c)} "$@"' for c in clients},
        # To the set-up script the nodes are of another architecture; to the compiler they are not.
        "uname": f'[ "${{SLURM_JOB_ID:+job}}$*" = job-m ] && echo second || {uname} "$@"',
    }
    folder.mkdir()
    for name, line in shims.items():
        (folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (folder / name).chmod(0o755)


@contextlib.contextmanager
def daemon(*command, env, log):
    with log.open("w") as stream:
        process = subprocess.Popen(command, env=os.environ | env, stdout=stream, stderr=stream)
    try:
        yield
        assert process.poll() is None, log.read_text()
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@pytest.fixture
def cluster(need, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
    need("slurmctld", "slurmd", "munged", "sbatch", "srun")
    with contextlib.ExitStack() as stack:
        # Not pytest's folder: a socket's path has to be short.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        (folder / "munge.key").write_bytes(secrets.token_bytes(128))
        (folder / "munge.key").chmod(0o600)
        cores = min(2, len(os.sched_getaffinity(0)))
        nodes = "\n".join(NODE.format(name=name, port=free_port(), cpus=cores) for name in NODES)
        configuration = folder / "slurm.conf"
        configuration.write_text(
            CONFIGURATION.format(
                port=free_port(), user=getpass.getuser(), folder=folder, nodes=nodes
            )
        )
        write_shims(folder / "bin", configuration)
        env = {"SLURM_CONF": str(configuration), "PATH": f"{folder}/bin:{os.environ['PATH']}"}

        def start(name, *command):
            stack.enter_context(daemon(*command, env=env, log=folder / f"{name}.log"))

        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        options = [f"--{option}={folder}/munge.{suffix}" for option, suffix in files.items()]
        start("munged", "munged", "--foreground", "--force", *options)
        wait_for((folder / "munge.socket").exists, 20)
        start("slurmctld", "slurmctld", "-D")
        for name in NODES:
            start(name, "slurmd", "-D", "-N", name)

        cluster = Cluster(env, cores)
        wait_for(lambda: cluster.ask("sinfo --noheader --Node -o %T") == ["idle"] * len(NODES), 60)
        try:
            yield cluster
        finally:
            cluster.ask("scancel --partition=fx700")
            wait_for(lambda: not cluster.ask("squeue --noheader"), 60)
