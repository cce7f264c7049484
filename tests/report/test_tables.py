import csv
import json
import re
import shutil

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from report.synthetic import FX700, HOSTILE, LAPTOP, ROOT, load, write_study
from scipy import sparse

from spmm_study.bench.simulation import simulate
from spmm_study.report import tables
from spmm_study.report.comparison import comparison_table, load_runs
from spmm_study.report.results import Results
from spmm_study.report.spreadsheet import as_text, write_csv


@pytest.fixture
def small(tmp_path):
    """One sweep's file, and a way to change it and load it again."""
    write_study(tmp_path, "smoke", {"laptop": LAPTOP}, only=["simd"])
    path = tmp_path / "laptop/samples/simd.json"

    def changed(change):
        content = json.loads(path.read_text())
        change(content)
        path.write_text(json.dumps(content))
        return load(tmp_path)

    return changed


def test_the_readme_names_every_column_of_every_table_and_no_other(paper_table, paper_folder):
    found = {name: set(paper_table(name)) for name in tables.TABLES}
    runs = {name: [paper_folder / name / "samples/simd.json"] for name in ("laptop", "fx700")}
    found["comparison"] = set(comparison_table(load_runs(runs)))
    found["simulation"] = {"matrix", "seed", *next(simulate(sparse.eye_array(9, format="csr")))}
    sections = re.split(r"^## ", (ROOT / "results/README.md").read_text(), flags=re.M)
    documented = {
        title[1]: set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|([^|]+)\|", text, re.M))))
        for text in sections
        if (title := re.match(r"(\w+)\.csv", text))
    }
    assert documented == found


def test_a_point_has_its_median_its_spread_and_useful_work(small):
    results = small(lambda sweep: sweep["points"][0].update(seconds=[5, 1, 2, 3, 9]))
    row = tables.measurements(results).iloc[0]
    assert (row.seconds, row.seconds_min, row.seconds_mean, row.seconds_max) == (3, 1, 4, 9)
    assert row.gflops == pytest.approx(2 * row.nnz * row.n / 3e9)
    assert row.spread == 1
    assert row.unstable


def test_the_control_is_in_the_drift_table_alone(paper, paper_table):
    for name in ("measurements", "matrices", "best_kernels", "predictions", "peers"):
        assert "control" not in set(paper_table(name).matrix), name
    drift = tables.drift(paper)
    assert len(drift) == len(paper.sweeps)
    assert (drift.drift > 1).all()


def test_every_measurement_finds_its_matrix_by_name_and_seed(paper):
    joined = tables.measurements(paper).merge(
        tables.matrices(paper), on=["matrix", "seed", "nnz"], validate="many_to_one"
    )
    assert len(joined) == len(paper.points)
    assert joined.seed[joined.experiment == "seeds"].nunique() == 4


def test_a_new_sweep_kernel_and_knob_need_no_code(small):
    def invent(sweep):
        sweep["experiment"] = "mine"
        sweep["points"][0].update(kernel="novel", knobs={"depth": 3}, seconds=[1e-9])

    results = small(invent)
    assert tables.measurements(results).iloc[0][["experiment", "depth"]].tolist() == ["mine", 3]
    assert tables.best_kernels(results).iloc[0].settings == "depth 3"


def test_the_best_knobs_show_even_where_tuned_wins(tmp_path):
    def rate(point):
        return 9 if point["kernel"] == "tuned" else 2 if point["knobs"].get("tile") == 32 else 1

    results = write_study(tmp_path, "smoke", {"x": LAPTOP}, gflops=rate, only=["tile"])
    best = tables.best_kernels(results)
    assert set(best.kernel) == {"tuned"}
    assert best.other_settings.str.contains("tile 32").all()


def test_a_count_stays_whole_where_tuned_ran_alone(small):
    def alone(sweep):
        sweep["points"].append(sweep["points"][0] | {"kernel": "tuned", "n": 3})

    assert tables.best_kernels(small(alone)).other_threads.to_csv(index=False).split()[1] == "2"


def test_absent_peers_are_listed_with_the_reason(paper):
    assert tables.notices(paper).to_numpy().tolist() == [
        ["fx700", "peers", "absent", name, "it is for x86 only"] for name in ("mkl", "aocl")
    ]


def test_the_root_tables_use_the_mean_and_choose_among_the_papers_kernels(paper):
    every, best = tables.all_results(paper), tables.best_results_by_width(paper)
    assert list(every.seconds) == list(paper.points.query("experiment == 'root'").seconds_mean)
    assert list(every.gflops) == pytest.approx(list(2e-9 * every.nnz * every.n / every.seconds))
    wanted = every[every.kernel != "tuned"].groupby(["platform", "n"]).gflops.max()
    assert best.set_index(["platform", "n"]).gflops.to_dict() == wanted.to_dict()
    assert (best.tuned_gflops > best.gflops).all()


@pytest.mark.parametrize("name", tables.TABLES)
def test_a_table_with_no_rows_keeps_its_columns(name, paper_table, tmp_path):
    tables.write_tables(Results.load(), [tmp_path / f"{name}.csv"])
    empty = pd.read_csv(tmp_path / f"{name}.csv")
    assert empty.empty
    assert {"matrix", "platform"} & set(empty)
    assert set(empty) <= set(paper_table(name))


def test_names_survive_but_cannot_become_formulas(paper, tmp_path):
    write_csv(tables.measurements(paper), tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(newline="") as stream:
        rows = list(csv.DictReader(stream))
    names = {row["matrix"] for row in rows}
    assert {"'=HYPERLINK(1)", "'-a, b;'=c.v2", "power_law[8_31]", "NA", *HOSTILE[1:3]} <= names
    assert {row["tile"] for row in rows} == {"", "8", "16", "32", "64"}


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(alphabet="=+-@;\t\r\n a1'\""))
def test_no_cell_begins_a_formula_whatever_the_separator(name):
    safe = as_text(name)
    assert not any(re.match(r'[\s"]*[=+\-@]', cell) for cell in re.split(r"[;\t\r\n]", safe))
    assert safe.replace("'", "") == name.replace("'", "")


@pytest.mark.parametrize("name", ["email-Enron", "a+b=c", "my matrix, v1.2", "größe", "x@2"])
def test_ordinary_names_stay_as_they_are(name):
    assert as_text(name) == name


def test_a_newer_format_is_refused(small):
    with pytest.raises(ValueError, match=r"simd\.json has format 2.*update"):
        small(lambda sweep: sweep.update(format=2))


@pytest.mark.parametrize("text", ['{"format": 1, "poi', '{"format": 1}', ""])
@pytest.mark.parametrize("name", ["samples/simd", "machine"])
def test_a_damaged_file_is_refused_by_name_and_with_its_newest_whole_copy(
    small, tmp_path, name, text
):
    at = tmp_path / "laptop"
    (at / "archive/samples").mkdir(parents=True)
    (at / f"{name}.json").rename(at / f"archive/{name}.2026.json")
    for damaged in (f"{name}.json", f"archive/{name}.2027.json"):
        (at / damaged).write_text(text)
    with pytest.raises(ValueError, match=rf"laptop/{name}.json is damaged.*archive/{name}.2026"):
        load(tmp_path)


def test_a_copied_folder_is_a_second_platform(small, tmp_path):
    shutil.copytree(tmp_path / "laptop", tmp_path / "second")
    results = load(tmp_path)
    assert set(results.points.platform) == set(results.machines) == {"laptop", "second"}


@pytest.mark.parametrize(("runs", "shown"), [(4, [50]), (20, [50, 95]), (100, [50, 95, 99])])
def test_a_percentile_is_empty_where_the_runs_cannot_support_it(small, runs, shown):
    tails = {f"seconds_p{rank}": 1.0 for rank in (50, 95, 99)} | {"single_runs": runs}
    point = small(lambda sweep: sweep["points"][0].update(tails)).points.iloc[0]
    assert [rank for rank in (50, 95, 99) if pd.notna(point[f"seconds_p{rank}"])] == shown


def test_files_from_the_first_release_have_no_quality_record(small):
    table = tables.TABLES["quality"](small(lambda sweep: None))
    assert list(table.job) == ["calibration", "simd"]
    assert set(table.reason) == {"not recorded"} and not table.disturbed.any()


def test_two_machines_never_share_a_platform_name(small):
    with pytest.raises(ValueError, match="two machines"):
        small(lambda sweep: sweep["provenance"].update(topology=FX700.to_dict()))
