"""Times a piece of work beside its baseline in one run, and prints the ratio. Run it on an idle machine.

python -m benchmarks embed   DATA [--model NAME] [--rows N] [--device cuda]
python -m benchmarks ocr     SEMEVAL_FOLDER [--rows N] [--split training]
python -m benchmarks xgboost PROJECT     # a project in which `dvc repro embed` has run
python -m benchmarks bert    PROJECT [--rows N] [--device cuda]     # likewise
python -m benchmarks shift   PROJECT     # likewise; what domain adaptation does, and no timing
python -m benchmarks predict PROJECT     # a project in which `dvc repro` has run
python -m benchmarks scale   DATA [--rows N] [--model NAME]     # time and memory at N rows and at a tenth of that
python -m benchmarks million [--rows N]          # the later stages on made-up features
python -m benchmarks faults  [SMALL_DISK]        # kills, a shared cache and, in a folder on a small volume, a full disk
python -m benchmarks install                     # from a wheel and from git, each in a new environment
"""

import argparse
import importlib
import re
from pathlib import Path

parser = argparse.ArgumentParser("benchmarks", usage=__doc__, argument_default=argparse.SUPPRESS)
parser.add_argument("work", choices=re.findall(r"-m benchmarks (\w+)", __doc__))
parser.add_argument("data", type=Path, nargs="?", default=None)
parser.add_argument("--rows", type=int)
for option in ("model", "device", "split"):
    parser.add_argument(f"--{option}")
options = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
for name, value in importlib.import_module(f"benchmarks.{options.pop('work')}").run(**options).items():
    print(f"{name:<34}{value:.5g}")
