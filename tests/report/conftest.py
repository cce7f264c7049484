import gc
from functools import cache

import pytest
from report.synthetic import FX700, HOSTILE, LAPTOP, write_study

from spmm_study.report.tables import TABLES


@pytest.fixture(scope="session")
def paper_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("paper")


@pytest.fixture(scope="session")
def paper(paper_folder):
    """The paper study on a laptop and on an fx700, with a user's badly named matrices."""
    results = write_study(paper_folder, "paper", {"laptop": LAPTOP, "fx700": FX700}, HOSTILE)
    gc.freeze()  # or every later collection walks its many objects, and the imports'
    return results


@pytest.fixture(scope="session")
def paper_table(paper):
    """Its tables by name, each made once."""
    return cache(lambda name: TABLES[name](paper))
