"""Runs side by side, with made-up timings whose true ratios are known."""

import json

import numpy as np
import pytest
from report.synthetic import FX700, LAPTOP, plausible_gflops, write_study

from spmm_study import StudyError, result_files
from spmm_study.config import compared_runs
from spmm_study.report.comparison import comparison_table, load_runs, summary

ONLY = ["width", "threads"]


@pytest.fixture(scope="module")
def sweeps(tmp_path_factory):
    """Each platform's sweeps, without noise."""
    folder, platforms = tmp_path_factory.mktemp("runs"), {"laptop": LAPTOP, "fx700": FX700}
    results = write_study(folder, "quick", platforms, gflops=plausible_gflops, noise=0, only=ONLY)
    return {platform.name: platform.sweeps for platform in results.platforms}


def rerun(folder, sweeps, seed, slower=lambda point: 1, drift=1.0, control="same"):
    """Writes a run whose points stray by 8% from job to job, which their rounds do not show."""
    rng = np.random.default_rng(seed)
    for sweep in json.loads(json.dumps(sweeps)):
        sweep["provenance"]["control"] = control
        for point in sweep["points"]:
            point.setdefault("recipe", f"{control} {slower(point) == 1}")
            factor = drift * slower(point) * rng.lognormal(0, 0.08)
            point["seconds"] = [s * factor * rng.lognormal(0, 0.02) for s in point["seconds"]]
            point["control_seconds"] = drift * slower(point | {"kernel": "reference"})
        result_files.write(folder / f"samples/{sweep['experiment']}.json", sweep)
    return str(folder)


def compared(*runs):
    return comparison_table(load_runs(compared_runs.find(runs)))


def different(table):
    return (table.ratio_low > 1) | (table.ratio_high < 1)


@pytest.mark.parametrize("drift", [1, 1.4])
def test_a_rerun_differs_at_few_points_even_on_a_machine_that_has_slowed(tmp_path, sweeps, drift):
    first = rerun(tmp_path / "a", sweeps["laptop"], 1)
    table = compared(first, rerun(tmp_path / "b", sweeps["laptop"], 2, drift=drift))
    assert len(table) == 50 and different(table).mean() <= 0.1
    assert table.ratio.median() == pytest.approx(1 / drift, rel=0.05)


@pytest.mark.parametrize("kernel", ["tiled", "reference"])  # which is the control too
def test_a_slowed_kernel_is_found_and_no_other(tmp_path, sweeps, kernel):
    def slower(point):
        return 1.6 + 8 / point["n"] if point["kernel"] == kernel else 1

    control = "edited" if kernel == "reference" else "same"
    slowed = rerun(tmp_path / "b", sweeps["laptop"], 2, slower, control=control)
    table = compared(rerun(tmp_path / "a", sweeps["laptop"], 1), slowed)
    assert set(table.outcome[table.kernel == kernel]) == {"slower"}
    assert different(table[table.kernel != kernel]).mean() <= 0.1
    assert list(summary(table))[1].startswith(f"  {kernel}: slower at")


def test_kernels_whose_code_is_the_same_show_the_drift_that_the_control_missed(tmp_path, sweeps):
    def run(name, seed, slower, recipe):
        own = [
            s | {"points": [p | {"recipe": recipe} for p in s["points"]]} for s in sweeps["laptop"]
        ]
        return rerun(tmp_path / name, own, seed, lambda point: slower)

    first, again, edited = run("a", 1, 1, "one"), run("b", 2, 1.6, "one"), run("c", 2, 1.6, "two")
    for file in tmp_path.glob("[bc]/samples/*"):
        file.write_text(file.read_text().replace('"control_seconds": 1.6', '"control_seconds": 1'))
    assert different(compared(first, again)).mean() <= 0.1
    assert different(compared(first, edited)).mean() >= 0.9


def test_a_kernel_that_was_timed_alone_is_found_though_the_control_swung(tmp_path, sweeps):
    rerun(tmp_path / "a", sweeps["laptop"], 1)
    rerun(tmp_path / "b", sweeps["laptop"], 2, lambda p: {"tiled": 2.8}.get(p["kernel"], 2.2))
    before, after = (result_files.read(tmp_path / name / "samples/width.json") for name in "ab")
    after["points"] = [p for p in after["points"] if p["kernel"] == "tiled"]
    after["points"] += [p for p in before["points"] if p["kernel"] != "tiled"]
    result_files.write(tmp_path / "c/samples/width.json", after)
    table = compared(str(tmp_path / "a"), str(tmp_path / "c"))
    assert {*zip(table.kernel == "tiled", table.outcome, strict=True)} == {
        (True, "slower"),
        (False, "identical"),
    }


def test_a_rerun_in_which_the_widest_cases_lost_their_cache_differs_at_few_points(tmp_path, sweeps):
    runs = [rerun(tmp_path / name, sweeps["laptop"], seed) for seed, name in enumerate("ab")]
    samples = result_files.read(file := tmp_path / "b/samples/width.json")
    for point in samples["points"]:
        point["seconds"] = [s * (1.7 if point["n"] == 256 else 1) for s in point["seconds"]]
    result_files.write(file, samples)
    assert different(compared(*runs)).mean() <= 0.1


def test_a_kernel_that_slowed_without_an_edit_is_found(tmp_path, sweeps):
    first = rerun(tmp_path / "a", sweeps["laptop"], 1)
    samples = result_files.read(tmp_path / "a/samples/width.json")
    for point in (point for point in samples["points"] if point["kernel"] == "tiled"):
        point["seconds"] = [1.2 * seconds for seconds in point["seconds"]]
    result_files.write(tmp_path / "b/samples/width.json", samples)
    table = compared(first, str(tmp_path / "b"))
    assert list(table.outcome == "slower") == list(table.kernel == "tiled")


def test_a_disturbed_point_is_never_called_slower(tmp_path, sweeps):
    busy = [
        sweep | {"points": [p | {"disturbed": True} for p in sweep["points"]]}
        for sweep in sweeps["laptop"]
    ]
    slowed = rerun(tmp_path / "b", busy, 2, lambda point: 3 if point["kernel"] == "tiled" else 1)
    assert "slower" not in set(compared(rerun(tmp_path / "a", sweeps["laptop"], 1), slowed).outcome)


def test_machines_share_their_equal_thread_counts_and_all_their_cores(tmp_path, sweeps):
    laptop, fx700 = (
        rerun(tmp_path / name / "local", sweeps[name], 1) for name in ("laptop", "fx700")
    )
    table = compared(laptop, fx700, laptop)
    assert list(table.other.unique()) == ["fx700/local", "laptop/local (2)"]
    other, itself = (rows for _, rows in table.groupby("other"))
    assert {*zip(other.threads, other.other_threads, strict=True)} == {(1, 1), (2, 2), (2, 48)}
    assert set(other.outcome[other.other_threads == 48]) == {"faster"}
    assert set(itself.outcome) == {"identical"} and not different(itself).any()


def test_a_run_of_files_alone_is_compared_with_one_that_has_seeds_too(tmp_path, sweeps):
    files = json.loads(json.dumps(sweeps["laptop"]))
    files[0]["matrices"]["uniform"] |= {"seed": None, "parameters": {}}
    assert len(compared(rerun(tmp_path / "a", files[:1], 1), rerun(tmp_path / "b", files, 2))) == 8


@pytest.mark.parametrize("change", [{"nnz": 7}, {"parameters": {"half_width": 9}}])
def test_two_matrices_of_one_name_are_not_compared(tmp_path, sweeps, change):
    larger = json.loads(json.dumps(sweeps["laptop"]))
    for sweep in larger:
        sweep["matrices"]["uniform"] |= change
    with pytest.raises(ValueError, match="share no point"):
        compared(rerun(tmp_path / "a", sweeps["laptop"], 1), rerun(tmp_path / "b", larger, 1))


def test_a_run_is_a_folder_its_archive_a_time_or_a_file(tmp_path):
    platform = tmp_path / "study/local"
    days = [platform / f"archive/samples/e.2026010{day}T120000000000Z-abc.json" for day in "123"]
    for file in (*days, platform / "samples/e.json"):
        result_files.write(file, dict.fromkeys(result_files.SAMPLES))
    result_files.write(platform / "machine.json", {})
    given = tmp_path / "study", platform / "archive", f"{platform}@2026-01-01", days[1]
    assert compared_runs.find(list(map(str, given))) == {
        "study/local": [str(platform / "samples/e.json")],
        "study/local before": [str(days[1])],
        "study/local@2026-01-01": [str(days[0])],
        "study/local@2026-01-02T12:00:00": [str(days[1])],
    }
    for wrong, message in [
        (tmp_path / "none", "does not exist"),
        (f"{platform}@2025-01-01", "has no earlier samples"),
        (platform / "machine.json", "is no intact samples file"),
        (f"{platform}@noon", "is no time"),
    ]:
        with pytest.raises(StudyError, match=message):
            compared_runs.find([str(platform), str(wrong)])
