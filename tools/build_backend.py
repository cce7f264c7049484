"""meson-python, but where CC is not set it passes over a compiler without arm_sve.h.

Meson settles on `cc` before it reads meson.build, and on an fx700 node that is GCC 8.5.
"""

import os
import platform
import runpy

from mesonpy import (
    build_editable,
    build_sdist,
    build_wheel,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]

if platform.machine() == "aarch64" and not os.environ.get("CC"):
    os.environ["CC"] = str(runpy.run_path("src/spmm_study/bench/compilers.py")["choose"]())
