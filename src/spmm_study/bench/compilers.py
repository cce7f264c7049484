"""Finding a C compiler that can do the job, or saying what is missing.

This file is also a script that prints its choice. It runs before anything is installed, so it
imports only the standard library.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

TOOLSETS = Path("/opt/rh")  # where RHEL keeps its newer compilers, off the PATH
SVE_FLAG = "-march=armv8.2-a+sve"
SVE_PROGRAM = "#include <arm_sve.h>\nint lanes(void) { return svcntw(); }\n"
OPENMP_PROGRAM = "#include <omp.h>\nint main(void) { return !omp_get_max_threads(); }\n"
SVE_HINT = (
    "Load a module with clang, fcc or GCC 10 or later, or set CC to one (CC='fcc -Nclang'), and "
    "install again."
)


class CompilerError(RuntimeError):
    """Something that a build needs is missing. The message names the cause and the fix."""


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]

    def __str__(self) -> str:
        return shlex.join(self.command)

    def run(self, *arguments: str, source: str = "") -> subprocess.CompletedProcess[str]:
        """Runs in a folder of its own, in which `source` is probe.c."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "probe.c").write_text(source)
            return subprocess.run(
                [*self.command, *arguments], cwd=folder, capture_output=True, text=True
            )

    def macros(self, flags: Sequence[str] = ()) -> set[str]:
        lines = self.run(*flags, "-dM", "-E", "probe.c").stdout.splitlines()
        return {line.split()[1] for line in lines if line.startswith("#define ")}

    def version(self) -> str:
        answer = self.run("--version")
        return (answer.stdout or answer.stderr).partition("\n")[0]

    def family(self) -> str:
        return "clang" if "__clang__" in self.macros() else "gcc"

    def arch(self) -> str:
        macros = self.macros()
        return next((arch for arch in ("x86_64", "aarch64") if f"__{arch}__" in macros), "other")

    def has_openmp(self) -> bool:
        return self.run("-fopenmp", "probe.c", source=OPENMP_PROGRAM).returncode == 0

    def has_sve(self) -> bool:
        return self.run(SVE_FLAG, "-c", "probe.c", source=SVE_PROGRAM).returncode == 0

    def usable(self, flags: Sequence[str]) -> list[str]:
        """Drops the -mllvm options that this compiler refuses: each version of LLVM has its own."""
        kept, words = [], iter(flags)
        for word in words:
            option = [word, next(words, "")] if word == "-mllvm" else [word]
            if not word.startswith("-mllvm") or not self.run(*option, "-c", "probe.c").returncode:
                kept += option
        return kept

    def objdump(self) -> str:
        own = self.run("-print-prog-name=objdump").stdout.strip()
        for name in (own, "objdump", "llvm-objdump"):
            if path := shutil.which(name):
                return path
        raise CompilerError("No objdump, which counts vector instructions. Install binutils.")


def named(command: str) -> Compiler:
    program, *arguments = shlex.split(command) or [""]
    if program in ("gcc", "clang"):  # Debian installs clang-19 without a plain clang
        program = next(filter(shutil.which, (program, *_numbered(program))), program)
    if not shutil.which(program):
        raise CompilerError(
            f"The C compiler {command!r} is not on the PATH. Install it, load its module, "
            "or name another."
        )
    absolute = str(Path(program).absolute()) if os.sep in program else program
    return Compiler((absolute, *arguments))


def _numbered(name: str) -> list[str]:
    return [f"{name}-{version}" for version in range(30, 9, -1)]


def installed() -> Iterator[Compiler]:
    """Yields the installed compilers: the usual names first, and then the newest versions."""
    numbered = *_numbered("gcc"), *_numbered("clang")
    toolsets = sorted(map(str, TOOLSETS.glob("gcc-toolset-*/root/usr/bin/gcc")))
    for command in ("cc", "gcc", "clang", *numbered, *toolsets[::-1], "armclang", "fcc -Nclang"):
        if shutil.which(command.split()[0]):
            yield named(command)


def choose(command: str | None = None) -> Compiler:
    """Picks `command`, else CC, else the first with OpenMP, preferring arm_sve.h on Arm."""
    if command := command or os.environ.get("CC", "").strip():
        return named(command)
    with_openmp = []
    for compiler in installed():
        if compiler.has_openmp():
            if compiler.arch() != "aarch64" or compiler.has_sve():
                return compiler
            with_openmp.append(compiler)
    for compiler in with_openmp or installed():
        return compiler
    raise CompilerError(
        "No C compiler was found. Install one (apt install gcc, dnf install gcc), or set CC."
    )


def for_papers(command: str | None = None) -> Compiler:
    """Picks `command`, else CC, else GCC, which the papers used, even if it has no arm_sve.h."""
    if not (command or os.environ.get("CC", "").strip()):
        for compiler in installed():
            if compiler.has_openmp() and compiler.family() == "gcc":
                return compiler
    return choose(command)


def for_sve(first_choice: Compiler) -> Compiler | None:
    """Returns `first_choice` if it has arm_sve.h, or else any compiler that has it."""
    command = os.environ.get("CC", "").strip()
    candidates = (first_choice, *([named(command)] if command else []), *installed())
    return next((compiler for compiler in candidates if compiler.has_sve()), None)


def require_sve(first_choice: Compiler) -> Compiler:
    if compiler := for_sve(first_choice):
        return compiler
    raise CompilerError(
        f"This platform needs SVE, but neither {first_choice} nor any other compiler here has "
        f"arm_sve.h. {SVE_HINT}"
    )


def require_openmp(compiler: Compiler) -> Compiler:
    if not compiler.has_openmp():
        raise CompilerError(
            f"{compiler} cannot build a program with OpenMP. Install its runtime (libomp-dev for "
            "clang) and the C library's headers, or set CC to another compiler, such as gcc."
        )
    return compiler


def preflight(compiler: str | None = None, require_isa: str | None = None) -> None:
    """Raises CompilerError now for whatever would stop a build later."""
    chosen = require_openmp(for_papers(compiler))
    chosen.objdump()
    if require_isa == "sve":
        require_sve(chosen)


if __name__ == "__main__":
    try:
        print(require_openmp(choose()))
    except CompilerError as error:
        sys.exit(str(error))
