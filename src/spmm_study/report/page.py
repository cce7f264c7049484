"""report.html: one file that opens offline."""

import base64
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from spmm_study.report import quality, tables
from spmm_study.report.claims.verdicts import VERDICTS, claims_table
from spmm_study.report.collapse import collapse_table
from spmm_study.report.findings import findings
from spmm_study.report.results import Paths, PlatformResults, Record, Results, plural
from spmm_study.report.scores import scores_table
from spmm_study.report.vectorisation import vectorisation_table

TEMPLATE = Path(__file__).with_name("page.html")
PROVENANCE = ["started", "commit", "binding", "slurm_job", "pages", "environment"]


def write_page(
    results: Results, study: str, figures: Paths, captions: Paths, path: str | Path
) -> None:
    """`figures` are PNG files, and `captions` hold their text, in the same order."""
    # Every value is escaped, so a user's names stay text.
    jinja = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, finalize=_shown)
    # The same notice from many experiments is one row.
    notices = tables.notices(results).groupby(["platform", "kind", "subject", "reason"], sort=False)
    page = jinja.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        study=study,
        warnings=[*quality.warnings(results), *quality.mixed_sources(results)],
        platforms=list(map(_platform, results.platforms)),
        figures=[_figure(Path(a), Path(b)) for a, b in zip(figures, captions, strict=True)],
        notices=notices.experiment.agg(", ".join).reset_index(),
        threshold=f"{results.collapse_threshold:.0%}",
        matrices=tables.matrices(results),
    )
    Path(path).write_text(page, encoding="utf-8", errors="backslashreplace")


def _platform(results: PlatformResults) -> Record:
    claims, scores, steps = claims_table(results), scores_table(results), collapse_table(results)
    best = tables.best_kernels(results).groupby("experiment", sort=False)
    risky = steps[(steps.collapses > 0) | (steps.risk_predicted >= 0.5)]
    return {
        "title": results.title,
        "findings": findings(results, claims, scores),
        "best_kernels": [(experiment, _by_width(rows)) for experiment, rows in best],
        "scores": list(scores[scores.kernel.isna()].groupby("experiment", sort=False)),
        "collapses": risky.sort_values("risk_observed", ascending=False, kind="stable"),
        "claims": [(verdict, claims[claims.verdict == verdict]) for verdict in VERDICTS],
        "repeats_a_paper": results.repeats_a_paper,
        "hardware": _hardware(results.topology) | results.peer_notes,
        "quality": quality.quality_table(results),
        "vectorisation": vectorisation_table(results),
        "calibration": tables.calibration(results),
        "builds": tables.builds(results),
        "jobs": pd.DataFrame(map(_job, results.sweeps)),
    }


def _by_width(best: pd.DataFrame) -> Record:
    matrices = best.groupby(["matrix", "dtype"])
    rows = {key: each.set_index("n").to_dict("index") for key, each in matrices}
    return {"widths": sorted(best.n.unique()), "rows": rows}


def _hardware(topology: Record) -> Record:
    caches = (
        f"L{cache['level']} {cache['size_bytes'] / 1024:,.0f} KiB for "
        + plural(cache["shared_by"], "CPU")
        for cache in topology["caches"]
    )
    return {
        "CPU": f"{topology['cpu']} ({topology['arch']})",
        "caches": f"{', '.join(caches)}; lines of {topology['line_bytes']} bytes",
        "memory": f"{topology['memory_bytes'] / 2**30:.1f} GiB; pages of "
        f"{topology['page_bytes'] // 1024} KiB; NUMA domains: {len(topology['numa'])}",
    }


def _job(sweep: Record) -> Record:
    known = {key: tables.joined(sweep["provenance"].get(key)) for key in PROVENANCE}
    return {"experiment": sweep["experiment"]} | known


def _figure(image: Path, caption: Path) -> Record:
    png = base64.b64encode(image.read_bytes()).decode()
    return {"name": image.stem, "png": png, "caption": caption.read_text(encoding="utf-8")}


def _shown(value: Any) -> Any:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    return f"{value:.4g}" if isinstance(value, float) else value
