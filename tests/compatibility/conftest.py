import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def stored():
    """stored(name) gives the files of that archive in stored/, as {path: bytes}."""

    def files(name):
        with tarfile.open(Path(__file__).parent / f"stored/{name}.tar.xz") as archive:
            return {member.name: archive.extractfile(member).read() for member in archive}

    return files
