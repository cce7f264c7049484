import html
import os
import re
import subprocess

import pytest
from report.synthetic import HOSTILE, LAPTOP, ROOT, load, write_study

from spmm_cy.timing.monitor import Tally
from spmm_study.report.claims.verdicts import claims_table
from spmm_study.report.figures import draw_figure
from spmm_study.report.findings import findings
from spmm_study.report.page import write_page


@pytest.fixture(scope="module")
def page(paper, paper_folder, ledger):
    image, path = paper_folder / "simd.png", paper_folder / "report.html"
    draw_figure("simd", load(paper_folder, ["simd"]), [image])
    write_page(paper, ledger, "paper", [image], [ROOT / "workflow/report/simd.rst"], path)
    return path


def test_it_opens_with_findings_and_needs_no_other_file(page):
    text = page.read_text()
    sections = ["findings", "winners", "models", "figures", "claims", "notices", "provenance"]
    assert re.findall(r'<h2 id="(\w+)"', text) == sections
    assert all(
        link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="([^"]*)', text)
    )
    assert "mkl was absent: it is for x86 only." in text
    assert not re.search(r"\b(nan|None)\b|&lt;NA", re.sub(r'"data:[^"]*"', "", text))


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


def test_findings_follow_the_data(tmp_path, ledger):
    def rate(point):
        slow = point["matrix"] == "power_law" and point["n"] == 16
        return {"tuned": 1 if slow else 4, "aocl": 2}.get(point["kernel"], 1)

    results = write_study(tmp_path, "peers", {"x": LAPTOP}, gflops=rate, noise=0, only=["peers"])
    text = " ".join(findings(results, claims_table(results, ledger), "x"))
    assert f"{(2**35 / 2) ** (1 / 36):.2f} times the speed of the fastest peer" in text
    assert (
        "35 won, 1 lost and 0 undecided. Its worst is power_law at n = 16: 0.50 times aocl" in text
    )
    assert "fastest kernel is tuned in 35, aocl in 1." in text
    assert "mkl was MKL 2026; on this AMD processor it runs its generic code." in text
    assert "Nothing was skipped. 0 of" in text


def first_line(results, ledger, path):
    write_page(results, ledger, "quick", [], [], path)
    return re.sub("<.*?>", "", path.read_text().partition("<body>")[2]).strip().splitlines()[0]


def test_the_first_line_says_so_if_and_only_if_a_job_stayed_disturbed(tmp_path, ledger):
    write_study(tmp_path, "smoke", {"x": LAPTOP}, only=["simd", "tile"])
    assert "disturbed" not in first_line(load(tmp_path), ledger, tmp_path / "quiet.html")
    results = load(tmp_path)
    results.sweeps[0]["provenance"]["quality"] = Tally(kept=2, disturbed=1, steal=1).quality()
    line = first_line(results, ledger, tmp_path / "busy.html")
    assert line.startswith("This run was disturbed: 1 of 3 timing jobs on x (simd)")
    assert "for 50% of its time the hypervisor took its cores" in line


def test_a_users_kernel_is_not_credited_to_the_papers(tmp_path, ledger):
    results = write_study(tmp_path, "smoke", {"x": LAPTOP}, only=["width"])
    for point in results.sweeps[0]["points"]:
        if point["kernel"] == "prefetch":
            point |= {"kernel": "mine", "seconds": [1e-9, 1e-9]}
    found = findings(results, claims_table(results, ledger), "x")
    (sentence,) = (each for each in found if each.startswith("Among the papers' kernels"))
    assert "mine" not in sentence


def test_a_simd_build_that_ran_scalar_leads_the_findings(tmp_path, ledger):
    results = write_study(tmp_path, "smoke", {"x": LAPTOP}, only=["width"])
    for point in results.sweeps[0]["points"]:
        point["arithmetic"] = "scalar" if (point["kernel"], point["n"]) == ("tiled", 16) else "avx"
    first = findings(results, claims_table(results, ledger), "x")[0]
    assert "native" in first and "scalar code in tiled at n = 16" in first
