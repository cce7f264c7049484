"""What the shipped Slurm profile would submit. tests/slurm submits it."""

import re

import pytest
from checkout import Checkout, jobs_in

pytestmark = pytest.mark.workflow

PROFILE = "--profile", "profiles/slurm"


@pytest.fixture
def plain(tmp_path):
    return Checkout(Checkout.create(tmp_path).root, config=())


def test_timing_jobs_own_48_cores_of_fx700_and_the_login_node_only_downloads(plain):
    output = plain.run("--dry-run", *PROFILE, config=["matrices=suitesparse:Test/tiny"])
    jobs = jobs_in(output)
    for job in jobs["sweep"] + jobs["calibrate"]:
        assert (job["platform"], job["threads"]) == ("fx700", "48")
        assert "slurm_partition=fx700" in job["resources"]
        assert "slurm_extra=--exclusive" in job["resources"]
        assert "login_cores=0" in job["resources"]  # or they would not run side by side
    (calibration,) = jobs["calibrate"]
    assert f"mem_mb={28 * 1024}," in calibration["resources"]
    assert len({job["resources"] for job in jobs["sweep"]}) > 5  # each its own memory and time
    assert set(re.findall(r"results/(\w+)/", output)) == {"paper", "downloads"}

    assert set(re.findall(r"localrule (\w+):", output)) <= {"download", "all"}
    assert set(re.findall(r"Group job (\w+)", output)) == {"matrices", "report"}
    assert not re.findall(r"^(?:Job \d+: )?(?:Drawing|Writing|Judging)", output, re.MULTILINE)


def test_config_overrules_the_profile_and_each_platform_goes_to_its_own_partition(plain):
    jobs = plain.pending(*PROFILE, config=["study=quick", "platform=[fx700,xeon]"])
    assert set(re.findall(r"results/(\w+)/", plain.output())) == {"quick"}
    assert {job["platform"] for job in jobs["sweep"]} == {"fx700", "xeon"}
    for job in jobs["sweep"] + jobs["build"]:
        assert f"slurm_partition={job['platform']}" in job["resources"]


def test_a_configfile_never_drops_the_profiles_platform_in_silence(plain):
    (plain.root / "mine.yaml").write_text("study: quick\n")
    output = plain.run("--dry-run", *PROFILE, "--configfile", "mine.yaml", fails=True)
    assert "--configfile profiles/slurm/settings.yaml" in output
