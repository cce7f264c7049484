import cross_build
import pytest


@pytest.fixture(scope="session")
def arm_package(need):
    """The real extension, cross-built with GCC."""
    need(*cross_build.TOOLS)
    return cross_build.build()[0]


@pytest.fixture(scope="session")
def a64fx_python(arm_package, tmp_path_factory):
    return cross_build.python(tmp_path_factory.mktemp("a64fx") / "python", "a64fx", arm_package)
