import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memefuse import InputError
from memefuse.ablate import STUDIES, read_study, row_params
from memefuse.cli import main
from memefuse.languages import choose_models, without_unreadable
from memefuse.params.files import RECIPES, TEMPLATE, check_params, load_params, read_yaml, recipe


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"sed": 1}, "sed: unknown key; did you mean seed?"),
        ({"seed": "one"}, "seed: 'one' is not allowed"),
        ({"bert.training.epochs": 0}, "bert.training.epochs: 0 is not allowed"),
        (
            {"xgboost.scale_pos_weight": "even"},
            "xgboost.scale_pos_weight: 'even' is not allowed; expected 'balanced' or",
        ),
        ({"fusion.low": 0.95}, "fusion: low must not be above high"),
        ({"data.extra": [{"pth": "x"}]}, "data.extra.0.pth: unknown key"),
        ({"voters": ["bert", "bert"]}, "listed twice"),
        ({"fusion.weights": {"kernel": 0}}, "fusion.weights.kernel: 0 is not allowed; expected greater than 0"),
        ({"data.languages": ["english"]}, "'english' is not an ISO 639 code"),
        ({"msc.reads": "text"}, "msc: "),
    ],
)
def test_fault_names_its_key(values, message):
    with pytest.raises(InputError, match=re.escape(message)):
        check_params(values)


KEYS = pd.json_normalize(read_yaml(TEMPLATE / "params.yaml")).columns.tolist()
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3) | st.integers(), inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from([*KEYS, *sorted({key.split(".")[0] for key in KEYS})]), VALUES)
def test_any_value_gives_params_or_one_line_with_the_section(key, value):
    try:
        assert check_params({key: value}).voters
    except InputError as error:
        assert "\n" not in str(error) and key.split(".")[0] in str(error)


def test_paper_recipe_holds_tables_5_to_7():
    params = check_params(recipe("paper"))
    table_5 = {"n_estimators": 800, "learning_rate": 0.03, "subsample": 0.9, "max_depth": 7, "colsample_bytree": 0.85}
    table_5 |= {"reg_alpha": 10, "reg_lambda": 10, "scale_pos_weight": 15}
    both = {"learning_rate": 1e-5, "decay": "linear", "warmup_fraction": 0.1, "adam_epsilon": 1e-6, "epochs": 10}
    both |= {"adam_betas": [0.9, 0.98], "weight_decay": 0.01, "dropout": 0.1, "new_learning_rate": None}
    assert table_5.items() <= params.xgboost.model_dump().items()
    assert (both | {"clip_norm": 1, "batch_size": 32}).items() <= params.bert.training.model_dump().items()
    assert (both | {"clip_norm": 2, "batch_tokens": 5120}).items() <= params.uniter.training.model_dump().items()
    assert params.uniter.max_text_length == 60


def test_msc_paper_recipe_holds_the_published_settings_and_no_addition():
    msc = check_params(recipe("msc-paper")).msc
    assert (msc.labelled_batch_size, msc.training.batch_size, msc.training.epochs, msc.steps) == (4, 32, 20, None)
    assert (msc.training.learning_rate, msc.eta, msc.beta_lcg, msc.beta_mrg, msc.beta_scg) == (5e-5, 0.95, 1, 1, 1)
    assert not (msc.neighbours or msc.warm_start or msc.zero_shot)


@pytest.mark.parametrize("name", [path.stem for path in RECIPES.glob("*.yaml")])
def test_init_writes_the_recipe_and_keeps_the_comments(tmp_path, name):
    assert main(["init", str(tmp_path / "new"), "--recipe", name, "--set", "bert.training.learning_rate=3e-05"]) == 0
    expected = check_params(recipe(name) | {"bert.training.learning_rate": 0.00003})
    assert load_params(tmp_path / "new/params.yaml") == expected
    comments = [re.findall("# .*", (folder / "params.yaml").read_text()) for folder in (tmp_path / "new", TEMPLATE)]
    assert comments[0] == comments[1]
    assert "analytics = false" in (tmp_path / "new/.dvc/config").read_text()


def test_init_refuses_a_project_and_writes_nothing_on_a_mistake(tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    assert main(["init", str(tmp_path)]) == main(["init", str(tmp_path / "new"), "--set", "sed=1"]) == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("name", [path.stem for path in STUDIES.glob("*.yaml")])
def test_shipped_study_has_valid_and_distinct_rows(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path("params.yaml").write_text("data: {extra: [{path: a.csv}, {path: b.csv}]}")
    rows = row_params(read_study(name), {})
    assert len({check_params(values).model_dump_json() for values in rows.values()}) == len(rows) > 1


def test_other_languages_choose_multilingual_models_and_refuse_english_ones():
    params = choose_models(check_params({"data.languages": ["ru"]}))
    assert all("multilingual" in model for model in (params.bert.model, params.uniter.model, params.clip.text_model))
    with pytest.raises(InputError, match=r"bert\.model: .* reads only English"):
        choose_models(check_params({"data.languages": ["ru"], "bert.model": "google-bert/bert-base-uncased"}))


def test_text_in_an_undeclared_script_is_set_aside_or_refused():
    content = pd.DataFrame({"id": list(map(str, range(12))), "text": ["Привет мир", *["café ☕"] * 11]})
    kept, unread = without_unreadable(content, ["en"])
    assert kept.text.tolist() == ["", *["café ☕"] * 11] and unread.id.tolist() == ["0"]
    assert without_unreadable(content, ["en", "ru"])[0].equals(content)
    assert without_unreadable(content.assign(text="( ಠ_ಠ )"), ["en"])[1].empty
    with pytest.raises(InputError, match="Cyrillic"):
        without_unreadable(content.head(3), ["en"])


def test_requirements_pin_what_pyproject_declares():
    project = tomllib.loads((TEMPLATE / "pyproject.toml").read_text())["project"]
    lines = sum(project["optional-dependencies"].values(), project["dependencies"])
    declared = {re.match(r"[][\w.-]+", line)[0] for line in lines}
    assert declared == set(re.findall(r"^(\S+)==", (TEMPLATE / "requirements.txt").read_text(), re.MULTILINE))
