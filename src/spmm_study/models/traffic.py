"""How much work a product is, and how many bytes each way of counting charges for it."""

from dataclasses import dataclass

INDEX_BYTES = 4


@dataclass(frozen=True)
class Work:
    """The size of Y = A @ X: A's shape and entries, X's width, and the bytes of one value."""

    rows: int
    cols: int
    nnz: int
    n: int
    itemsize: int = 4

    @property
    def flops(self) -> int:
        """Useful work only: padding never counts."""
        return 2 * self.nnz * self.n

    @property
    def matrix_bytes(self) -> int:
        """A's three CSR arrays."""
        return self.nnz * (self.itemsize + INDEX_BYTES) + (self.rows + 1) * INDEX_BYTES

    @property
    def loaded_bytes(self) -> int:
        """What a CSR loop loads: for every entry its value, its column and a row of X."""
        return self.nnz * (self.itemsize + INDEX_BYTES + self.itemsize * self.n)

    @property
    def sr_bytes(self) -> int:
        """Stratum-Roofline's count: those loads, the row pointers, and Y written once."""
        return self.loaded_bytes + self.rows * (self.itemsize * self.n + INDEX_BYTES)

    @property
    def sl_bytes(self) -> int:
        """Stoch-Loopline's count: those loads, and Y both read and written."""
        return self.loaded_bytes + self.rows * 2 * self.itemsize * self.n

    @property
    def compulsory_bytes(self) -> int:
        """Every operand once. A matrix cannot use more rows of X than it has entries."""
        dense_rows = min(self.cols, self.nnz) + self.rows
        return self.matrix_bytes + dense_rows * self.n * self.itemsize
