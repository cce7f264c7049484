import cross_build
import pytest


@pytest.fixture(scope="session")
def arm_package(need):
    """The real extension, cross-built with GCC."""
    need(*cross_build.TOOLS)
    return cross_build.build()[0]


@pytest.fixture(scope="session")
def clang_arm_package(need):
    """The same with clang and libomp, which is what an fx700 node builds it with."""
    need(*cross_build.TOOLS, "clang-19")
    return cross_build.build(cross_build.CACHE / "clang", cross_build.CLANG)[0]


@pytest.fixture(scope="session")
def a64fx_python(arm_package, tmp_path_factory):
    return cross_build.python(tmp_path_factory.mktemp("a64fx") / "python", "a64fx", arm_package)


@pytest.fixture(scope="session")
def fx700_python(clang_arm_package, tmp_path_factory):
    script = tmp_path_factory.mktemp("fx700") / "python"
    return cross_build.python(script, "a64fx", clang_arm_package)
