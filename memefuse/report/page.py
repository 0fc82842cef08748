"""The sections, put together as one page."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from memefuse.report import charts, classes, ladder, settings, zones
from memefuse.report.curves import curve_charts
from memefuse.report.maps import maps
from memefuse.report.mistakes import mistakes
from memefuse.report.run import Run
from memefuse.report.words import frequent


def render(run: Run) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,  # ids, texts, labels and paths are the user's, and no template marks anything as safe
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"fixed": _fixed, "count": "{:,}".format, "cut": _cut}
    templates.globals |= {"METRICS": ladder.METRICS, "READS": zones.READS, "frame": charts}
    return templates.get_template("page.html").render(
        run=run,
        task=run.task,
        split=run.reported[0],
        judged=_judged(run) if len(run.rows) else None,
        maps=maps(run),
        frequent=frequent(run),
        curves=[chart for voter, points in run.curves.items() for chart in curve_charts(voter, points)],
        models={voter: settings.model_of(voter, run.params) for voter in run.params.voters},
        settings=settings.in_use(run.params),
    )


def _judged(run: Run) -> dict[str, Any]:
    """The sections that need labels."""
    cases = zones.cases_of(run)
    return {
        "headlines": ladder.headlines(run),
        "ladders": ladder.ladders(run),
        "rules": Counter(sorted(filter(None, run.rule[run.rows]))),
        "matrices": classes.confusion(run),
        "classes": classes.class_scores(run),
        "calibration": classes.calibration(run),
        "confidence": [*zones.joint(run, cases), *zones.densities(run, cases)],
        "zones": zones.zone_table(run, cases),
        "mistakes": mistakes(run),
    }


def _fixed(value: float | None, form: str = ".3f") -> str:
    return "\N{EN DASH}" if value is None else format(value, form).replace("-", "\N{MINUS SIGN}")


def _cut(text: str, length: int = 80) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
