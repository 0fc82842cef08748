"""Times a piece of work beside its baseline in one run, and prints the ratio. Run it on an idle machine.

python -m benchmarks embed   DATA [--model NAME] [--rows N] [--device cuda]
python -m benchmarks ocr     SEMEVAL_FOLDER [--rows N] [--split training]
python -m benchmarks xgboost PROJECT     # a project in which `dvc repro embed` has run
python -m benchmarks shift   PROJECT     # likewise; what domain adaptation does, and no timing
python -m benchmarks predict PROJECT     # a project in which `dvc repro` has run
"""

import argparse
import importlib
from pathlib import Path

parser = argparse.ArgumentParser("benchmarks", usage=__doc__, argument_default=argparse.SUPPRESS)
parser.add_argument("work", choices=["embed", "ocr", "xgboost", "predict", "shift"])
parser.add_argument("data", type=Path)
parser.add_argument("--rows", type=int)
for option in ("model", "device", "split"):
    parser.add_argument(f"--{option}")
options = vars(parser.parse_args())
for name, value in importlib.import_module(f"benchmarks.{options.pop('work')}").run(**options).items():
    print(f"{name:<26}{value:.5g}")
