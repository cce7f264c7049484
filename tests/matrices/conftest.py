import pytest

from spmm_cy import read_matrix


@pytest.fixture
def read(tmp_path):
    """read(content, name) writes a file and reads it as a matrix."""

    def write_and_read(content, name="matrix"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        A = read_matrix(path)
        assert A.format == "csr"
        A.check_format(full_check=True)
        return A

    return write_and_read


@pytest.fixture
def refusal(read, tmp_path):
    """refusal(content, name) gives what the ValueError says after the file's name."""

    def message(content, name="matrix"):
        with pytest.raises(ValueError) as caught:
            read(content, name)
        assert str(caught.value).startswith(str(tmp_path / name))
        return str(caught.value).removeprefix(str(tmp_path / name))

    return message
