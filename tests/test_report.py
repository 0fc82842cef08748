"""The report, from made-up scores that went through the real fusion."""

import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from made_up import picture
from playwright.sync_api import sync_playwright

from memefuse import evaluation
from memefuse.data.check import summarise
from memefuse.decide.policy import Ballot, fit_policy
from memefuse.languages import choose_models
from memefuse.params.files import check_params, overlay, read_yaml
from memefuse.pipeline import files
from memefuse.pipeline.arrays import write_whole
from memefuse.pipeline.results import Labels, write_ballot, write_fused
from memefuse.pipeline.stage import PLAN, write_json
from memefuse.report import classes, intervals, ladder, zones
from memefuse.report.maps import maps
from memefuse.report.mistakes import mistakes
from memefuse.report.page import render
from memefuse.report.run import Run
from memefuse.report.settings import model_of
from memefuse.report.shift import chance_limit, domain_auroc
from memefuse.report.words import frequent, words
from memefuse.task import Task

ROOT = Path(__file__).parents[1]
TASKS = {
    "binary": Task("binary", ("fine", "harmful")),
    "subtypes": Task("binary", ("fine", "harmful"), ("shaming", "violence")),
    "multiclass": Task("multiclass", ("red", "green", "blue")),
    "multilabel": Task("multilabel", ("red", "green", "blue")),
}
HOSTILE = (
    "\"'></style></title></svg><img src=x onerror=alert(1)>",
    "<script>alert(2)</script><b id=injected>{{ 7 * 191 }}",
)
CURVES = [{"step": step, "loss_lcg": 1 / step, "dev_accuracy_text": 0.5, "odd": step} for step in (1, 2, 3)]


def params_with(changes):
    return choose_models(check_params(overlay(read_yaml(ROOT / "params.yaml"), changes)))


def made_up_run(task, sizes=(("train", 80), ("dev", 40), ("test", 60)), changes=None, hidden=(), image=""):
    """Voters that see the truth through noise. The splits in `hidden` have no labels."""
    random = np.random.default_rng(0)
    plain = {"voters": ["xgboost", "bert", "uniter"], "decision.threshold": 0.5, "fusion.calibrate": False}
    params = params_with(plain | (changes or {}))
    split = np.array([name for name, size in sizes for _ in range(size)], object)
    size, width = len(split), len(task.columns)
    truth = np.eye(width)[random.integers(width, size=size)] if task.exclusive else random.random((size, width)).round()
    if task.subtypes:
        truth[:, 1:] *= truth[:, :1]
        truth[::7, 1:] = np.nan
    ballots = []
    for name in params.voters:
        odds = np.exp(3 * np.nan_to_num(truth) - 1.5 + random.normal(0, 2, truth.shape))
        scores = odds / (odds.sum(1, keepdims=True) if task.exclusive else 1 + odds)
        ballots.append(Ballot(name, params.section(name).reads, scores, random.random(size) < 0.95, {}))
    truth[np.isin(split, hidden)] = np.nan
    labels = Labels(task, [f"row{n}" for n in range(size)], split, np.full(size, "main", object), truth)
    policy = fit_policy(task, ballots, labels.of(split != "test"), split == split[-1], params.fusion, params.decision)
    fused = policy.fuse(ballots)
    decided, rule = policy.adjusted(fused, params.adjustment)
    steps = evaluation.ladder(policy, params.voters, fused, decided)
    rows = [SimpleNamespace(split=name, source="main") for name in split]
    return Run(
        params=params,
        labels=labels,
        images=[str(image)] * size,
        texts=[f"the {name} caption, on day{n % 9}" for n, name in enumerate(split)],
        embeddings={name: random.normal(size=(size, 8)).astype(np.float32) for name in ("image", "text")},
        ballots=ballots,
        policy=policy,
        fused=fused,
        decided=decided,
        rule=rule,
        metrics=evaluation.metrics(task, steps, truth, evaluation.scored_splits(split, labels.source, fused)),
        curves={params.voters[0]: CURVES},
        summary=summarise("table", rows, truth, task, [], []) | {"drawn": []},
        unread_texts=0,
    )


def sections(run):
    page = render(run)
    assert not re.search(r"\b(nan|inf|None)\b", re.sub(r'base64,[^"]+', "", page))
    found = set(re.findall(r'<section id="(\w+)"', page))
    assert found == set(re.findall(r'href="#(\w+)"', page))
    return found


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 100)


@pytest.mark.parametrize("kind", TASKS)
def test_every_kind_of_task_has_every_section_and_agrees_with_the_metrics(kind):
    run = made_up_run(TASKS[kind])
    assert len(sections(run)) == 12
    for metric, score in ladder.headlines(run).items():
        assert score.low < score.value == run.metrics["test"][metric] < score.high
    for each in ladder.ladders(run):
        for rung in each.rungs:
            assert rung.score.value == run.metrics["steps"][rung.step]["test"][each.metric]
    main = [each.f1 for each in classes.class_scores(run) if not each.subtype]
    assert np.mean(main) == pytest.approx(run.metrics["test"]["macro_f1"])
    if kind != "multilabel":
        right = run.metrics["test"]["accuracy"] * 60
        assert classes.confusion(run)[0].counts.trace() == pytest.approx(right)
        assert sum(z.cases * (z.final or 0) for z in zones.zone_table(run, zones.cases_of(run))) == pytest.approx(right)


@pytest.mark.parametrize("kind", TASKS)
def test_mistakes_are_wrong_and_the_surest_come_first(kind):
    found = mistakes(made_up_run(TASKS[kind]))
    assert found and all(each.true != each.predicted for each in found)
    sureness = [each.score if each.column in each.predicted.split("|") else 1 - each.score for each in found]
    assert sureness == sorted(sureness, reverse=True)


@pytest.mark.parametrize("sizes", [(("train", 60), ("test", 30)), (("train", 60),)])
def test_without_test_labels_cross_validation_is_reported_with_a_warning(sizes):
    page = render(made_up_run(TASKS["subtypes"], sizes, hidden=["test"]))
    assert "Scores by cross-validation" in page and "There are no test labels" in page


def test_the_score_on_unseen_pictures_stands_under_the_headline():
    run = made_up_run(TASKS["binary"])
    page = render(replace(run, metrics=run.metrics | {"test_unseen": run.metrics["dev"]}))
    assert "Test without the pictures seen in training, 40 rows" in page


def test_without_any_held_out_label_the_data_is_still_described():
    run = made_up_run(TASKS["binary"], hidden=["train", "dev", "test"])
    assert sections(run) == {"data", "shift", "words", "curves", "models"}


@pytest.mark.parametrize("kind", TASKS)
def test_one_voter_one_test_row_and_no_content_are_enough(kind):
    run = made_up_run(TASKS[kind], (("train", 20), ("test", 1)), {"voters": ["msc"]})
    assert "scores" in sections(replace(run, texts=[""] * 21, embeddings={}, curves={"msc": []}))


def test_hundreds_of_classes_make_a_small_page():
    task = Task("multiclass", tuple(f"class {n}" for n in range(300)))
    run = made_up_run(task, (("train", 100), ("test", 200)), {"voters": ["kernel"]})
    assert classes.confusion(run)[0].counts.sum() == 200
    assert len(render(run)) < 200_000


def test_the_image_voter_is_set_against_the_text_voter_and_zones_lie_along_the_base():
    run = made_up_run(TASKS["binary"], changes={"voters": ["uniter", "xgboost", "bert"], "xgboost.reads": "image"})
    first, second, _ = zones.joint(run, zones.cases_of(run))
    assert (first.x.title, first.y.title, first.bands) == ("xgboost (image)", "bert (text)", [])
    assert second.bands == [("low", 0, 0.1), ("middle", 0.1, 0.9), ("high", 0.9, 1)]


@pytest.mark.parametrize("columns", [1, 1000])
def test_intervals_have_the_textbook_width_also_from_smaller_resamples(columns):
    values = np.random.default_rng(0).normal(size=16_000)
    found = intervals.estimate(intervals.bootstrap(lambda rows: values[rows].mean(), np.arange(16_000), columns))
    assert found.high - found.low == pytest.approx(2 * 1.96 / 16_000**0.5, rel=0.3)


def test_the_shift_is_chance_for_one_distribution_and_grows_with_the_distance():
    source, target = np.split(np.random.default_rng(0).normal(size=(400, 200)), [300])
    assert abs(domain_auroc(source, target) - 0.5) < chance_limit(300, 100) - 0.5
    assert chance_limit(300, 100) < domain_auroc(source, target + 0.1) < domain_auroc(source, target + 1) == 1
    assert domain_auroc(source * 1000, target * 1000) == pytest.approx(domain_auroc(source, target))
    assert domain_auroc(source * 0, target * 0) == 0.5
    target[9:] = np.nan
    assert domain_auroc(source, target) is None


def test_words_are_counted_by_split_and_stand_in_for_embeddings():
    run = replace(made_up_run(TASKS["binary"]), embeddings={})
    single, double = frequent(run)
    assert single.shares["caption"] == [1, 1, 1] and "the" not in single.shares
    assert double.shares["test caption"] == [0, 0, 1]
    assert [(each.features, each.auroc) for each in maps(run)] == [("Words", 1)]
    assert words("Don’t see memes.com, हिन्दी!") == {"see", "memes.com", "हिन्दी"}


def test_it_says_where_uniter_started():
    assert "started from BERT's weights" in model_of("uniter", params_with({}))
    official = params_with({"uniter.checkpoint": "uniter-base.pt", "uniter.regions": "regions"})
    assert "the official checkpoint uniter-base.pt" in model_of("uniter", official)


def test_the_stage_reads_a_project_without_embeddings_and_imports_nothing_heavy(tmp_path, monkeypatch):
    run = replace(made_up_run(TASKS["subtypes"], changes={"voters": ["bert"]}), embeddings={})
    labels, ids = run.labels, run.labels.ids
    monkeypatch.chdir(tmp_path)
    write_json({"params": run.params.model_dump(exclude={"runtime"})}, PLAN / "report.json")
    write_json(run.params.runtime.model_dump(), PLAN / "runtime.json")
    write_json({"voters": {"bert": "text"}}, PLAN / "fuse.json")
    write_json(run.metrics, files.REPORTS / "metrics.json")
    write_json(run.summary, files.REPORTS / "data.json")
    write_json(CURVES, files.VOTERS / "bert/curves.json")
    (files.REPORTS / "unread_texts.csv").write_text("id,text,problem\n")
    targets = {f"y{n}": column for n, column in enumerate(labels.truth.T)}
    write_whole(files.LABELS, ids, {"split": labels.split, "source": labels.source, **targets})
    write_whole(files.CLIP, ids, {})
    write_whole(files.DECISIONS, ids, {"decided": run.decided, "rule": run.rule})
    write_ballot(run.ballots[0], ids)
    write_fused(run.fused, ids)
    pd.DataFrame({"id": ids, "image": run.images, "text": run.texts}).to_parquet(files.CONTENT)
    run.task.save(files.TASK)
    run.policy.save(files.POLICY)
    assert render(Run.read()) == render(run)

    command = [sys.executable, "-X", "importtime", ROOT / "stages/report.py"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not re.search(r"\| +(torch|sklearn|matplotlib|xgboost)$", imports, re.MULTILINE)
    assert "Scores on test" in (files.REPORTS / "report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel"])
def test_in_a_browser_hostile_text_stays_text_and_pictures_wait_for_a_click(kind, browser, tmp_path):
    task = Task(kind, HOSTILE, ("w" * 500,) if kind == "binary" else ())
    attack = " ".join(HOSTILE)
    run = made_up_run(task, changes={"data.path": attack}, image=picture(tmp_path / "picture.png", 0))
    size = len(run.texts)
    run = replace(
        run,
        texts=[attack] * size,
        labels=replace(run.labels, ids=[attack] * size),
        summary=run.summary | {"warnings": [attack], "sources": {"main": size, attack: 1}},
        curves={"xgboost": [{"step": 1, attack: 1.0}]},
    )
    (path := tmp_path / "report.html").write_text(render(run), encoding="utf-8")

    page, complaints, requests = browser.new_page(viewport={"width": 360, "height": 740}, offline=True), [], []
    for event in ("console", "pageerror"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on("dialog", lambda dialog: (complaints.append(dialog), dialog.dismiss()))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert page.locator("script, #injected, [onerror]").count() == 0
    assert page.locator("blockquote").first.text_content() == attack
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    filters = "images => images.map(image => image.naturalWidth && getComputedStyle(image).filter)"
    assert set(page.locator("img").evaluate_all(filters)) == {"blur(18px)"}
    page.locator("label.picture").first.click()
    assert page.locator("img").evaluate_all(filters)[:2] == ["none", "blur(18px)"]
    assert not complaints
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]

    # Had the escaping failed, the page's policy would still stop a script.
    path.write_text(render(run).replace("<main>", "<script>document.title = 'ran'</script><main>"), encoding="utf-8")
    page.reload()
    assert page.title() == "memefuse report" and "Content Security Policy" in complaints[0].text
    page.close()
