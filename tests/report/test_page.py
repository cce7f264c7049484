import html
import os
import re
import subprocess

import pytest
from report.synthetic import HOSTILE, LAPTOP, ROOT, load, write_study

from spmm_cy.timing.monitor import Tally
from spmm_study.report.claims.verdicts import claims_table
from spmm_study.report.figures.render import draw_figure
from spmm_study.report.findings import findings
from spmm_study.report.page import write_page
from spmm_study.report.scores import scores_table


def sentences(results):
    (platform,) = results.platforms
    return findings(platform, claims_table(platform), scores_table(platform))


@pytest.fixture(scope="module")
def page(smoke_folder, tmp_path_factory):
    folder, results = tmp_path_factory.mktemp("page"), load(smoke_folder)
    image, path = folder / "simd.png", folder / "report.html"
    draw_figure("simd", load(smoke_folder, ["simd"]), [image])
    write_page(results, "smoke", [image], [ROOT / "workflow/report/simd.rst"], path)
    return path


@pytest.mark.report
def test_it_opens_with_findings_and_needs_no_other_file(page):
    text = page.read_text()
    sections = ["findings", "winners", "models", "figures", "claims", "notices", "provenance"]
    assert re.findall(r'<h2 id="(\w+)"', text) == sections
    assert all(
        link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="([^"]*)', text)
    )
    assert "mkl was absent: it is for x86 only." in text
    assert not re.search(r"\b(nan|None)\b|&lt;NA", re.sub(r'"data:[^"]*"', "", text))


@pytest.mark.report
def test_a_browser_shows_hostile_names_as_text(page, need, tmp_path):
    quiet = ["background-networking", "component-update", "sync", "gpu", "quic"]
    command = [need("chromium"), "--headless", "--no-first-run", f"--user-data-dir={tmp_path}"]
    command += [f"--disable-{feature}" for feature in quiet]
    command += ["--no-sandbox"] if os.geteuid() == 0 else []
    shown = subprocess.run(
        [*command, "--dump-dom", page.as_uri()], capture_output=True, text=True, check=True
    ).stdout
    assert "<script" not in shown
    for name in HOSTILE:
        assert f"<th>{html.escape(name, quote=False)}</th>" in shown


def test_findings_follow_the_data(tmp_path):
    def rate(point):
        slow = point["matrix"] == "power_law" and point["n"] == 16
        return {"tuned": 1 if slow else 4, "aocl": 2}.get(point["kernel"], 1)

    results = write_study(tmp_path, "peers", {"x": LAPTOP}, gflops=rate, noise=0, only=["peers"])
    text = " ".join(sentences(results))
    assert f"speed-up of {(2**87 / 2) ** (1 / 88):.2f} over the fastest peer" in text
    assert "87 significantly faster, 1 significantly slower, 0 undecided" in text
    assert "worst case is power_law at n = 16: a speed-up of 0.50 over aocl" in text
    assert "fastest kernel is tuned in 87, aocl in 1." in text
    assert "mkl was MKL 2026; on this AMD processor it runs its generic code." in text
    assert "No planned point was skipped. 0 of" in text


def first_line(results, path):
    write_page(results, "quick", [], [], path)
    return re.sub("<.*?>", "", path.read_text().partition("<body>")[2]).strip().splitlines()[0]


def test_the_first_line_says_so_if_and_only_if_a_job_stayed_disturbed(tmp_path):
    write_study(tmp_path, "smoke", {"x": LAPTOP}, only=["simd", "tile"])
    assert "disturbed" not in first_line(load(tmp_path), tmp_path / "quiet.html")
    results = load(tmp_path)
    results.sweeps[0]["provenance"]["quality"] = Tally(kept=2, disturbed=1, steal=1).quality()
    line = first_line(results, tmp_path / "busy.html")
    assert line.startswith("This run was disturbed: 1 of 3 timing jobs on x (simd)")
    assert "for 50% of its time the hypervisor took its cores" in line


def test_a_platform_with_a_calibration_alone_has_its_sections(tmp_path):
    write_study(tmp_path, "smoke", {"x": LAPTOP}, only=["simd"])
    write_page(write_study(tmp_path, "smoke", {"y": LAPTOP}, only=[]), "", [], [], tmp_path / "a")
    text = (tmp_path / "a").read_text()
    assert text.count("<h3>y: Example CPU 7") == text.count("<h3>x: Example CPU 7") == 5
    assert text.count("The highest rate is") == 1


def test_a_users_kernel_is_not_credited_to_the_papers(tmp_path):
    results = write_study(tmp_path, "smoke", {"x": LAPTOP}, only=["width"])
    for point in results.sweeps[0]["points"]:
        if point["kernel"] == "prefetch":
            point |= {"kernel": "mine", "seconds": [1e-9, 1e-9]}
    found = sentences(results)
    (sentence,) = (each for each in found if each.startswith("Among the papers' kernels"))
    assert "mine" not in sentence


def test_a_simd_build_that_ran_scalar_leads_the_findings(tmp_path):
    results = write_study(tmp_path, "smoke", {"x": LAPTOP}, only=["width"])
    for point in results.sweeps[0]["points"]:
        point["arithmetic"] = "scalar" if (point["kernel"], point["n"]) == ("tiled", 16) else "avx"
    for build in results.builds:
        build["kernels"] = {"tiled": {"instructions": {}, "arithmetic": None}}
    first = sentences(results)[0]
    assert "native" in first and "scalar code in tiled at n = 16" in first
