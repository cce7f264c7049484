"""Which samples a sweep keeps. test_example.py has the same through Snakemake."""

import pytest

from spmm_study import result_files
from spmm_study.jobs import earlier_samples


@pytest.fixture
def sweep(tmp_path):
    """Runs a make-believe job, and returns when each point of the result was timed."""
    samples = tmp_path / "samples/e.json"

    def run(now, wanted, afresh=False):
        earlier_samples.set_aside(samples, afresh)
        earlier = earlier_samples.load(samples, wanted)
        new = set(wanted) - {point["recipe"] for point in earlier["points"]}
        timed = [{"recipe": key, "control": not key, "started": now} for key in [*new, None] if new]
        content = earlier_samples.merge(earlier, {"started": now}, timed, wanted)
        content = dict.fromkeys(result_files.SAMPLES) | content
        result_files.archive(tmp_path, samples, content)
        result_files.write(samples, content)
        earlier_samples.discard(samples)
        controls = sorted(point["started"] for point in content["points"] if point["control"])
        assert controls == [job["started"] for job in result_files.jobs_of(content)]
        return "".join(point["started"] for point in content["points"] if not point["control"])

    run.samples = samples
    return run


def test_a_point_keeps_its_samples_even_while_it_is_left_out(sweep):
    assert sweep("1", "ab") == "11"
    assert sweep("2", "acb") == "121"
    assert sweep("3", "c") == "2"
    assert sweep("4", "abcd") == "1124"


def test_forcing_or_deleting_starts_afresh_and_the_newest_samples_count(sweep):
    assert sweep("1", "ab") == "11"
    assert sweep("2", "a", afresh=True) == "2"
    assert sweep("3", "ab") == "21"
    sweep.samples.unlink()
    assert sweep("4", "ab") == "44"
