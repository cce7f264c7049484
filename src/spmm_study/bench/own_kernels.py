"""The kernels that a study brings, each a C or Cython file outside the package."""

import ctypes
import hashlib
import math
import re
from dataclasses import dataclass, field
from importlib.machinery import ExtensionFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from typing import Any

from spmm_cy.kernels.registry import Kernel, Knob

CYTHON_MODULE = "own_kernel"

# The files that a source names: C's #include, and Cython's include, extern from and cimport.
INCLUDED = re.compile(rb"""\b(?:include|extern\s+from)\s*["'<]([^"'>\n]+)["'>]""")
CIMPORTED = re.compile(rb"^\s*(?:from\s+([\w.]+)\s+cimport|cimport\s+([\w.]+))", re.MULTILINE)


@dataclass(frozen=True)
class OwnKernel:
    """Holds only plain types, since its build's record keeps it."""

    name: str
    source: str
    knobs: dict[str, Any] = field(default_factory=dict)  # each a default, or a list of choices
    simd: bool = False
    scratch: list[str | int] = field(default_factory=list)  # the factors of its four-byte words
    include: list[str] = field(default_factory=list)  # folders that the study's flags search

    def entry(self) -> Kernel:
        """Returns it as the registry would describe it."""
        knobs = {
            name: Knob(each[0], tuple(each)) if isinstance(each, list) else Knob(each, minimum=0)
            for name, each in self.knobs.items()
        }
        return Kernel(self.name, "own", knobs, self.simd, self._scratch_words)

    def digest(self) -> str:
        """Hashes its source, the files that this includes and how it is called, but no path."""
        words = {k: v.choices for k, v in self.entry().knobs.items() if isinstance(v.default, str)}
        digest = hashlib.sha256(ascii((*self.knobs, words, self.simd, self.scratch)).encode())
        files = [Path(self.source).resolve()]
        for file in files:  # which grows
            text = file.read_bytes()
            digest.update(text)
            modules = (b"".join(each).replace(b".", b"/") for each in CIMPORTED.findall(text))
            names = *INCLUDED.findall(text), *(module + b".pxd" for module in modules)
            for name in (name.decode(errors="replace") for name in names):
                for folder in [file.parent, files[0].parent, *map(Path, self.include)]:
                    found = (folder / name).resolve()
                    files += [found] * (found.is_file() and found not in files)
        return digest.hexdigest()

    def _scratch_words(self, **sizes: int) -> int:
        factors = [sizes[each] if isinstance(each, str) else each for each in self.scratch]
        return math.prod(factors) if factors else 0


def build_name(variant: str, kernel: str) -> str:
    """Each has a build to itself, so that an edit of one rebuilds no other."""
    return f"{variant}+{kernel}"


def initialised(library: ctypes.CDLL) -> ctypes.CDLL:
    """Imports a Cython kernel's module, without which its globals would be zero."""
    if hasattr(library, f"PyInit_{CYTHON_MODULE}"):
        loader = ExtensionFileLoader(CYTHON_MODULE, library._name)
        spec = spec_from_loader(CYTHON_MODULE, loader)
        assert spec is not None
        loader.exec_module(module_from_spec(spec))
    return library
