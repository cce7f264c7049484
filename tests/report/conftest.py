import gc
import json
from functools import cache

import pytest
from report.synthetic import FX700, HOSTILE, LAPTOP, write_study

from spmm_study.report.tables import TABLES

FEW = ["control", "uniform", "power_law", "power_law[1_7]", HOSTILE[2], HOSTILE[4]]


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
def smoke_folder(tmp_path_factory):
    """The same for the smoke study, which has every kind of experiment on small grids."""
    folder = tmp_path_factory.mktemp("smoke")
    write_study(folder, "smoke", {"laptop": LAPTOP, "fx700": FX700}, HOSTILE)
    for file in [*folder.glob("*/samples/width.json"), *folder.glob("*/samples/strata.json")]:
        sweep = json.loads(file.read_text())  # each matrix is a panel there, and a few will do
        sweep["points"] = [point for point in sweep["points"] if point["matrix"] in FEW]
        file.write_text(json.dumps(sweep))
    return folder


@pytest.fixture(scope="session")
def paper_table(paper):
    """Its tables by name, each made once."""
    return cache(lambda name: TABLES[name](paper))
