"""Every kernel and its knobs. Builds, schemas, sweeps and tests all read this list.

The build runs this file to learn the sources, so it imports only the standard library.
"""

from collections.abc import Callable, Mapping
from dataclasses import InitVar, dataclass, field

Setting = int | str

HINTS = ("l1", "l2", "l3")  # the cache that a prefetch fills, in the order of papers/kernel.h
LARGEST = 2**30


@dataclass(frozen=True)
class Knob:
    """A kernel's parameter: one of `choices` or, without them, an integer of `minimum` or more.
    Text without `choices` is checked by whoever uses it."""

    default: Setting
    choices: tuple[Setting, ...] = ()
    minimum: int = 1

    def allows(self, value: Setting) -> bool:
        if type(value) is not type(self.default):  # True and 4.0 equal integers, but are not ints
            return False
        if self.choices:
            return value in self.choices
        return isinstance(value, str) or self.minimum <= value <= LARGEST

    def describe(self) -> str:
        if self.choices:
            return f"one of {', '.join(map(str, self.choices))}"
        return f"a whole number from {self.minimum} to {LARGEST}"

    def code(self, value: Setting) -> int:
        """Encodes a value for C: a number as it is, and a string as its index in `choices`."""
        return value if isinstance(value, int) else self.choices.index(value)


@dataclass(frozen=True)
class Kernel:
    name: str
    paper: str | None  # "SR" or "SL", with its source in papers/<name>.c; None for the library's
    knobs: Mapping[str, Knob] = field(default_factory=dict)  # C gets them in this order
    uses_simd: bool = False  # then it is compiled once for each instruction set
    # The four-byte words of working memory that it needs, given rows, cols, n and its knobs.
    scratch: Callable[..., int] = lambda **_: 0
    uses_vocabulary: InitVar[bool] = False  # an older name of uses_simd

    def __post_init__(self, uses_vocabulary: bool) -> None:
        object.__setattr__(self, "uses_simd", self.uses_simd or uses_vocabulary)

    def resolve(self, knobs: Mapping[str, object]) -> dict[str, Setting]:
        """Returns `knobs` with the defaults filled in. An invalid knob raises ValueError."""
        settings = {name: knob.default for name, knob in self.knobs.items()}
        for name, value in knobs.items():
            if name not in self.knobs:
                known = f"Its knobs are: {', '.join(self.knobs)}" if self.knobs else "It has none"
                raise ValueError(f"The kernel {self.name} has no knob {name!r}. {known}.")
            if not (isinstance(value, int | str) and self.knobs[name].allows(value)):
                raise ValueError(
                    f"The knob {name} of the kernel {self.name} is {value!r}, "
                    f"but must be {self.knobs[name].describe()}."
                )
            settings[name] = value
        return settings


TILE = Knob(16)
DISTANCE = Knob(4, minimum=0)  # in entries; 0 prefetches nothing
HINT = Knob("l3", HINTS)  # SR's __builtin_prefetch(p, 0, 1)
UNROLL = Knob(8, (4, 8))
SPLIT = Knob("rows", ("rows", "entries"))  # what is split evenly; the papers split rows

KERNELS = {
    kernel.name: kernel
    for kernel in (
        Kernel("reference", "SR", {"split": SPLIT}),
        Kernel("prefetch", "SR", {"distance": DISTANCE, "hint": HINT}),
        Kernel("tiled", "SR", {"tile": TILE}),
        Kernel(
            "tiled_prefetch",
            "SR",
            {"tile": TILE, "distance": DISTANCE, "hint": HINT},
            uses_simd=True,
        ),
        Kernel("v1", "SL", {"unroll": UNROLL, "distance": Knob(0, minimum=0), "split": SPLIT}),
        Kernel("v3", "SL", {"unroll": UNROLL, "window": Knob(32)}),
        Kernel("kblocked", "SL", {"block": Knob(16384)}, scratch=lambda rows, **_: rows),
        Kernel(
            "packed", "SL", {"tile": TILE}, scratch=lambda cols, n, tile, **_: cols * min(tile, n)
        ),
        Kernel("tuned", None, uses_simd=True),
        Kernel("autotuned", None, uses_simd=True),
        Kernel("fixed_format", None, {"format": Knob("CSR")}, uses_simd=True),
        Kernel("tuned_oneshot", None, uses_simd=True),
    )
}

PAPER_KERNELS = {name: kernel for name, kernel in KERNELS.items() if kernel.paper}
LIBRARY_KERNELS = [name for name in KERNELS if name not in PAPER_KERNELS]

# The kernels that the papers describe. A user's kernel sets `paper` too, so that it is built like
# these, and so the report uses this list to decide which kernels to credit to a paper.
PUBLISHED = ("reference", "prefetch", "tiled", "tiled_prefetch", "v1", "v3", "kblocked", "packed")

if __name__ == "__main__":
    for kernel in PAPER_KERNELS.values():
        print(kernel.name, "each_isa" if kernel.uses_simd else "once")
