"""Runs a study, a set of named overlays on params.yaml, in a scratch copy of the project that shares its DVC cache."""

from __future__ import annotations

import copy
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from filelock import FileLock, Timeout
from pydantic import Field, ValidationError

from memefuse.comparison import Outcome, compare, markdown
from memefuse.data.tables import write_csv
from memefuse.errors import InputError
from memefuse.parallel import progress
from memefuse.params.files import PACKAGE, check_params, explain, overlay, read_yaml, recipe, write_yaml
from memefuse.params.sections import Section
from memefuse.pipeline.files import OWN_VOTERS, REPORTS
from memefuse.pipeline.stage import fresh
from memefuse.project import copy_pipeline, dvc

STUDIES = PACKAGE / "studies"
SCRATCH = Path(".dvc/tmp/ablate")
PATH_KEYS = ("path", "images", "weights", "model", "extra", "checkpoint", "regions", "translator")


class Study(Section):
    title: str = ""
    recipe: str | None = None
    base: dict[str, Any] = {}  # noqa: RUF012
    seeds: Annotated[list[int], Field(min_length=1)] = [0, 1, 2]  # noqa: RUF012
    rows: Annotated[dict[str | int | float, dict[str, Any] | None], Field(min_length=1)]


def read_study(name: str) -> Study:
    path = Path(name) if Path(name).is_file() else STUDIES / f"{name}.yaml"
    if not path.is_file():
        shipped = ", ".join(sorted(study.stem for study in STUDIES.glob("*.yaml")))
        raise InputError(f"there is no study called {name}; name a YAML file, or one of {shipped}")
    try:
        return Study.model_validate(read_yaml(path))
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error, dict.fromkeys(Study.model_fields))}") from error


def row_params(study: Study, changes: Mapping) -> dict[str, dict]:
    """Each row's params, all checked before the first one runs."""
    project, rows = read_yaml(Path("params.yaml")), {}
    sources = check_params(project).data.extra
    for name, row in study.rows.items():
        values = copy.deepcopy(project)
        for layer in (recipe(study.recipe) if study.recipe else {}, study.base, changes, row or {}):
            overlay(values, copy.deepcopy(layer))
        for place, source in enumerate(extra := values.get("data", {}).get("extra") or []):
            if isinstance(source, int):  # one of the project's own extra sources, counted from 1
                if not 1 <= source <= len(sources):
                    raise InputError(
                        f"row {name} needs source {source} of data.extra, and params.yaml has {len(sources)}"
                    )
                extra[place] = sources[source - 1].model_dump()
        check_params(values, f"row {name}")
        rows[str(name)] = _anchored(values)
    return rows


def _anchored(value: Any, key: str = "") -> Any:
    """With the paths that are relative to the project made absolute."""
    if isinstance(value, dict):
        return {name: _anchored(part, str(name)) for name, part in value.items()}
    if isinstance(value, list):
        return [_anchored(part, key) for part in value]
    is_path = isinstance(value, str) and key.endswith(PATH_KEYS) and Path(value).exists()
    return str(Path(value).absolute()) if is_path else value


def _make_scratch() -> None:
    """Nothing in it is worth keeping: finished stages come back from DVC's cache, which is how a study resumes."""
    cache = dvc(["cache", "dir"], quiet=True).stdout.strip()
    shutil.rmtree(SCRATCH, ignore_errors=True)
    (SCRATCH / ".dvc").mkdir(parents=True)
    copy_pipeline(Path(), SCRATCH)
    if OWN_VOTERS.is_dir():
        shutil.copytree(OWN_VOTERS, SCRATCH / OWN_VOTERS)
    core = "no_scm = true\nanalytics = false\ncheck_update = false"
    config = f'[core]\n{core}\n[cache]\ndir = "{cache}"\ntype = "reflink,hardlink,copy"\n'
    (SCRATCH / ".dvc/config").write_text(config, encoding="utf-8")


def ablate(
    name: str, seeds: list[int] | None = None, recipe_name: str | None = None, changes: Mapping | None = None
) -> str:
    """Writes the study's table to reports/ablations as CSV and Markdown, and returns the latter."""
    study = read_study(name)
    study = study.model_copy(update={"seeds": seeds or study.seeds, "recipe": recipe_name or study.recipe})
    rows = row_params(study, changes or {})
    outcomes: dict[str, list[Outcome]] = {row: [] for row in rows}
    try:
        with FileLock(fresh(SCRATCH.with_suffix(".lock")), blocking=False):
            _make_scratch()
            with progress(Path(name).stem, len(rows) * len(study.seeds), "runs") as bar:
                for seed in study.seeds:
                    for row, values in rows.items():
                        bar.set_postfix_str(f"{row}, seed {seed}", refresh=False)
                        write_yaml(values | {"seed": seed}, SCRATCH / "params.yaml")
                        if (run := dvc(["repro", "--quiet", "adjust"], SCRATCH, quiet=True)).returncode:
                            lines = run.stderr.strip().splitlines() or [f"DVC ended with status {run.returncode}"]
                            causes = [line.partition("error: ")[2] for line in lines if "error: " in line]
                            raise InputError(f"row {row}, seed {seed}: " + "\n".join(causes[:1] or lines[-30:]))
                        outcomes[row].append(Outcome.read(SCRATCH))
                        bar.update()
            shutil.rmtree(SCRATCH)
    except Timeout as error:
        raise InputError("another study is running in this project; wait for it to end") from error
    table = compare(outcomes)
    text = markdown(table, study.title or Path(name).stem, _method(study, rows))
    write_csv(table, fresh(REPORTS / "ablations" / f"{Path(name).stem}.csv"))
    (REPORTS / "ablations" / f"{Path(name).stem}.md").write_text(text, encoding="utf-8")
    return text


def _method(study: Study, rows: dict[str, dict]) -> str:
    params = check_params(next(iter(rows.values())))
    words = f"Seeds {', '.join(map(str, study.seeds))}, over " + (
        f"the {study.recipe} recipe." if study.recipe else "params.yaml."
    )
    if "msc" in params.voters:
        msc = params.msc
        trained = "end to end" if msc.encoders == "tuned" else f"on cached {params.clip.model} features"
        words += (
            f" MSC is trained {trained}, {'with' if msc.neighbours or msc.warm_start else 'without'} our additions."
        )
    return words
