import json
import os
import re
import shutil

import pytest

os.environ["OMP_NUM_THREADS"] = "1"  # the tests run side by side, one on each core
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of some hundred stages compiles the package again


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """One cache for the run's workers, apart from the user's."""
    base = tmp_path_factory.getbasetemp()
    os.environ["MEMEFUSE_CACHE"] = str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")


@pytest.fixture(scope="session")
def shallow_clip(cache, tmp_path_factory):
    """The folder of ViT-B/32's first three layers, which tell colours apart in a quarter of the time."""
    from safetensors.numpy import load_file, save_file

    from memefuse.encoders.weights import CLIP_CONFIG, CLIP_WEIGHTS, TOKENIZER, model_folder

    whole, folder = model_folder("ViT-B-32-quickgelu"), tmp_path_factory.mktemp("clip")
    config = json.loads((whole / CLIP_CONFIG).read_text())
    config["model_cfg"]["vision_cfg"]["layers"] = config["model_cfg"]["text_cfg"]["layers"] = 3
    (folder / CLIP_CONFIG).write_text(json.dumps(config))
    weights = load_file(whole / CLIP_WEIGHTS)
    save_file({k: w for k, w in weights.items() if not re.search(r"resblocks\.(?![012]\.)", k)}, folder / CLIP_WEIGHTS)
    shutil.copy(whole / TOKENIZER, folder)
    return str(folder)


def pytest_collection_modifyitems(items):
    """The files that run real pipelines start first, so that neither worker is left with one at the end."""
    slow = ["test_tasks.py", "test_pipeline.py", "test_scale.py", "test_msc_pipeline.py", "test_predict.py"]
    items.sort(key=lambda item: slow.index(item.path.name) if item.path.name in slow else len(slow))
