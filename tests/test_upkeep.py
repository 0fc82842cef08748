"""`memefuse upgrade` and `memefuse cache`."""

import pytest

from memefuse import InputError
from memefuse.cache import Store
from memefuse.cli import main
from memefuse.params.files import TEMPLATE
from memefuse.project import copy_pipeline, init
from memefuse.upgrade import check_current, upgrade


def test_upgrade_refreshes_old_files_and_keeps_edits_and_params(tmp_path):
    project, release = tmp_path / "project", tmp_path / "release"
    init(project, changes={"seed": 7})
    check_current(project)
    copy_pipeline(TEMPLATE, release)
    for name in ("fuse", "train", "added"):
        (release / f"stages/{name}.py").write_text("new")
    for name in ("train", "embed", "ocr", "own"):
        (project / f"stages/{name}.py").write_text("mine")
    for name in ("views", "ocr"):
        (release / f"stages/{name}.py").unlink()
    with pytest.raises(InputError, match="memefuse upgrade"):
        check_current(project, release)

    assert len(list(upgrade(project, release))) == 5
    found = {path.name: text for path in (project / "stages").iterdir() if len(text := path.read_text()) < 5}
    mine, new = ["train.py", "embed.py", "ocr.py", "own.py"], ["fuse.py", "added.py", "train.py.new"]
    assert found == dict.fromkeys(mine, "mine") | dict.fromkeys(new, "new")
    assert not (project / "stages/views.py").exists() and "seed: 7" in (project / "params.yaml").read_text()
    check_current(project, release)
    assert not list(upgrade(project, release))
    (project / ".memefuse.json").write_text("<<<<<<< HEAD")
    with pytest.raises(InputError, match="restore it from git"):
        check_current(project, release)


def test_cache_command_clears_only_what_memefuse_wrote(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MEMEFUSE_CACHE", str(tmp_path))
    for kind in ("ocr", "embeddings"):
        Store(kind, 1).update({"key": bytes(3_000_000)})
    (tmp_path / "ocr/notes.txt").write_text("mine")
    (tmp_path / "models/mine").mkdir(parents=True)
    assert main(["cache", "--clear", "ocr", "models"]) == 0
    assert {"ocr 0 MB", "embeddings 3 MB"} <= {" ".join(line.split()) for line in capsys.readouterr().out.splitlines()}
    assert Store("ocr", 1).missing(["key"]) == ["key"] and not Store("embeddings", 1).missing(["key"])
    assert (tmp_path / "ocr/notes.txt").exists() and (tmp_path / "models/mine").exists()
