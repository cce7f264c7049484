"""report.html: one file that opens offline."""

import base64
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from spmm_study.report import quality, tables
from spmm_study.report.claims.claim_set import Ledger
from spmm_study.report.claims.verdicts import VERDICTS, claims_table
from spmm_study.report.collapse import collapse_table
from spmm_study.report.findings import findings
from spmm_study.report.results import Paths, Record, Results, count
from spmm_study.report.scores import scores_table
from spmm_study.report.vectorisation import vectorisation_table


def write_page(
    results: Results, ledger: Ledger, study: str, figures: Paths, captions: Paths, path: str | Path
) -> None:
    """`figures` are PNG files, and `captions` hold their text, in the same order."""
    # Every value is escaped, so a user's names stay text.
    jinja = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, finalize=_shown)
    template = (files("spmm_study.report") / "page.html").read_text(encoding="utf-8")
    claims, scores = claims_table(results, ledger), scores_table(results)
    steps = collapse_table(results)
    page = jinja.from_string(template).render(
        study=study,
        warnings=quality.warnings(results),
        platforms=[
            _platform(results, claims, name) | _models(scores, steps, name)
            for name in results.topologies
        ],
        figures=[_figure(Path(a), Path(b)) for a, b in zip(figures, captions, strict=True)],
        notices=_notices(results),
        threshold=f"{results.collapse_threshold:.0%}",
        matrices=tables.matrices(results),
    )
    Path(path).write_text(page, encoding="utf-8", errors="backslashreplace")


def _platform(results: Results, claims: pd.DataFrame, name: str) -> Record:
    def here(table: pd.DataFrame) -> pd.DataFrame:
        return table[table.platform == name].drop(columns="platform")

    best = here(tables.best_kernels(results))
    own = here(claims)
    return {
        "title": results.describe(name),
        "findings": findings(results, claims, name),
        "winners": [(key, _by_width(rows)) for key, rows in best.groupby("experiment", sort=False)],
        "claims": [(verdict, own[own.verdict == verdict]) for verdict in VERDICTS],
        "hardware": _hardware(results.topologies[name]) | results.peer_notes(name),
        "quality": here(quality.quality_table(results)),
        "vectorisation": here(vectorisation_table(results)),
        "calibration": here(tables.calibration(results)),
        "builds": here(tables.builds(results)),
        "jobs": pd.DataFrame([_job(s) for s in results.sweeps if s["platform"] == name]),
    }


def _models(scores: pd.DataFrame, steps: pd.DataFrame, platform: str) -> Record:
    scores, steps = scores[scores.platform == platform], steps[steps.platform == platform]
    riskiest = steps[(steps.collapses > 0) | (steps.risk_predicted >= 0.5)]
    return {
        "scores": list(scores[scores.kernel.isna()].groupby("experiment", sort=False)),
        "collapses": riskiest.sort_values("risk_observed", ascending=False, kind="stable"),
    }


def _by_width(best: pd.DataFrame) -> Record:
    widths = sorted(best.n.unique())
    rows = {
        key: each.set_index("n").to_dict("index") for key, each in best.groupby(["matrix", "dtype"])
    }
    return {"widths": widths, "rows": rows}


def _hardware(topology: Record) -> Record:
    caches = (
        f"L{cache['level']} {cache['size_bytes'] / 1024:,.0f} KiB for "
        + count(cache["shared_by"], "CPU")
        for cache in topology["caches"]
    )
    return {
        "CPU": f"{topology['cpu']} ({topology['arch']})",
        "caches": f"{', '.join(caches)}; lines of {topology['line_bytes']} bytes",
        "memory": f"{topology['memory_bytes'] / 2**30:.1f} GiB; pages of "
        f"{topology['page_bytes'] // 1024} KiB; NUMA domains: {len(topology['numa'])}",
    }


def _job(sweep: Record) -> Record:
    known = ["started", "commit", "binding", "slurm_job", "pages", "environment"]
    return {"experiment": sweep["experiment"]} | {
        key: tables.in_words(sweep["provenance"].get(key)) for key in known
    }


def _notices(results: Results) -> pd.DataFrame:
    """The same notice from many experiments is one row."""
    same = tables.notices(results).groupby(["platform", "kind", "subject", "reason"], sort=False)
    return same.experiment.agg(", ".join).reset_index()


def _figure(image: Path, caption: Path) -> Record:
    return {
        "name": image.stem,
        "png": base64.b64encode(image.read_bytes()).decode(),
        "caption": caption.read_text(encoding="utf-8"),
    }


def _shown(value: Any) -> Any:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    return f"{value:.4g}" if isinstance(value, float) else value
