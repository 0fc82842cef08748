import os

import pytest

os.environ["OMP_NUM_THREADS"] = "1"  # the tests run side by side, one on each core
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of some hundred stages compiles the package again


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """One cache for the run's workers, apart from the user's."""
    base = tmp_path_factory.getbasetemp()
    os.environ["MEMEFUSE_CACHE"] = str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")


def pytest_collection_modifyitems(items):
    """The files that run real pipelines start first, so that neither worker is left with one at the end."""
    slow = ["test_tasks.py", "test_pipeline.py", "test_scale.py", "test_msc_pipeline.py", "test_predict.py"]
    items.sort(key=lambda item: slow.index(item.path.name) if item.path.name in slow else len(slow))
