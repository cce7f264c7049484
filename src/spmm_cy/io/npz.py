"""What scipy.sparse.save_npz writes: a zip of .npy arrays. Nothing is unpickled, or trusted."""

import math
import tokenize
import zipfile

import numpy as np
from numpy.lib import format as npy
from scipy.sparse import bsr_array, csr_array

from . import limits
from .assembly import Shape, checked_compressed, from_compressed, from_entries
from .content import Content
from .errors import NotAMatrix, Refusal
from .table import Array


def recognises(content: Content) -> bool:
    return content.head.startswith(b"PK\x03\x04")


def open_members(content: Content) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(content.stream)
    if "format.npy" not in archive.namelist():
        raise NotAMatrix("it holds arrays, but no sparse matrix saved by scipy.sparse.save_npz")
    for member in archive.infolist():
        if member.file_size > limits.DEFLATE_RATIO * min(member.compress_size, content.max_bytes):
            raise Refusal(f"{member.filename!r} claims more bytes than the file can hold")
    limits.check_memory(sum(member.file_size for member in archive.infolist()), "its arrays")
    return archive


def read(content: Content) -> csr_array:
    archive = open_members(content)

    def load(name: str) -> Array:
        return _load(archive, f"{name}.npy")

    format, sizes, values = load("format"), load("shape"), load("data")
    if sizes.shape != (2,) or sizes.dtype.kind not in "iu":
        raise Refusal("its shape is not two whole numbers: a matrix has rows and columns")
    if values.dtype.kind not in "biufc":
        raise Refusal(f"its values are {values.dtype}, not numbers")
    if values.dtype == np.float16:  # which scipy.sparse does not compute with
        values = values.astype(np.float32)
    shape = int(sizes[0]), int(sizes[1])
    limits.check_shape(*shape, values.size)

    match kind := str(format.astype(str).item()):
        case "csr" | "csc":
            pointers, indices = load("indptr"), load("indices")
            return from_compressed(pointers, indices, values, shape, by_column=kind == "csc")
        case "coo" if "coords.npy" in archive.namelist():
            if (coords := load("coords")).shape != (2, values.size):
                raise Refusal("its coordinates are not a row and a column for each value")
            return from_entries(coords[0], coords[1], values, shape)
        case "coo":
            return from_entries(load("row"), load("col"), values, shape)
        case "bsr":
            return _from_blocks(load("indptr"), load("indices"), values, shape)
        case "dia":
            return _from_diagonals(load("offsets"), values, shape)
    raise Refusal(f"its format is {kind[:20]!r}; known are: csr, csc, coo, bsr, dia")


def _load(archive: zipfile.ZipFile, name: str) -> Array:
    if name not in archive.namelist():
        raise Refusal(f"its member {name!r} is missing")
    with archive.open(name) as member:
        first_version = npy.read_magic(member) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        try:
            shape, _, dtype = read_header(member)
        except (IndexError, SyntaxError, TypeError, tokenize.TokenError) as error:
            raise Refusal(f"the header of {name!r} is damaged ({error})") from None
        if dtype.hasobject:
            raise Refusal(f"{name!r} holds pickled objects, which are never loaded")
        claimed, held = math.prod(shape) * dtype.itemsize, archive.getinfo(name).file_size
        if claimed != held - member.tell() or dtype.kind not in "biufcSU" or not dtype.itemsize:
            raise Refusal(f"{name!r} does not hold the {shape} array of {dtype} that it claims")
        member.seek(0)
        array: Array = npy.read_array(member, allow_pickle=False)
    return array.astype(dtype.newbyteorder("="), copy=False)


def _from_blocks(pointers: Array, indices: Array, blocks: Array, shape: Shape) -> csr_array:
    block = blocks.shape[1:]
    if len(block) != 2 or 0 in block or shape[0] % block[0] or shape[1] % block[1]:
        raise Refusal(f"blocks of shape {block} do not tile a matrix of shape {shape}")
    grid = shape[0] // block[0], shape[1] // block[1]
    pointers, indices, blocks = checked_compressed(pointers, indices, blocks, grid)
    A = bsr_array((blocks, indices, pointers), shape=shape).tocsr()
    return from_compressed(A.indptr, A.indices, A.data, shape)


def _from_diagonals(offsets: Array, diagonals: Array, shape: Shape) -> csr_array:
    if diagonals.ndim != 2 or offsets.shape != diagonals.shape[:1] or offsets.dtype.kind != "i":
        raise Refusal("it does not have one whole offset for each diagonal")
    diagonal, cols = np.nonzero(diagonals)
    rows = cols - offsets[diagonal]
    inside = (rows >= 0) & (rows < shape[0]) & (cols < shape[1])
    return from_entries(rows[inside], cols[inside], diagonals[diagonal, cols][inside], shape)
