"""The command line. Each command imports what it needs when it runs, so that start-up stays short."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from memefuse.errors import InputError

CACHED = ("embeddings", "texts", "ocr", "models")


def _init(args: argparse.Namespace) -> int:
    from memefuse.project import assignments, init

    init(args.folder, args.data, args.recipe, assignments(args.set))
    print(f"Made {args.folder}. In it, run `dvc repro`, then read reports/metrics.json.")
    return 0


def _run(args: argparse.Namespace) -> int:
    from memefuse.project import dvc

    return dvc(["repro", *args.rest]).returncode


def _check(args: argparse.Namespace) -> int:
    from memefuse.data.check import describe
    from memefuse.data.prepare import prepare
    from memefuse.data.tables import write_csv
    from memefuse.params.files import check_params, load_params
    from memefuse.pipeline.plan import data_in_use

    params = check_params({"data.path": str(args.data)}) if args.data else load_params()
    prepared = prepare(data_in_use(params), params.runtime.workers)
    print(describe(prepared.summary))
    if args.out:
        write_csv(prepared.issues, args.out)
    return 0


def _predict(args: argparse.Namespace) -> int:
    from memefuse.predict import Model

    rows, failed = Model(args.model, args.voters, args.device).write(args.inputs, args.out, args.cluster, args.images)
    if failed:
        print(f"error: {failed} of {rows} inputs could not be read in full; see the `error` column", file=sys.stderr)
    return 1 if failed else 0


def _evaluate(args: argparse.Namespace) -> int:
    from memefuse.predict import Model

    figures = Model(args.model, args.voters, args.device).evaluate(args.table, args.images)
    print(json.dumps(figures, indent=2))
    if figures["errors"]:
        print(f"error: {figures['errors']} rows could not be read in full; `predict` says why", file=sys.stderr)
    return 1 if figures["errors"] else 0


def _score(args: argparse.Namespace) -> int:
    from memefuse.submission import score_answer

    print(json.dumps(dict(zip("AB", score_answer(args.truth, args.answer), strict=True))))
    return 0


def _ablate(args: argparse.Namespace) -> int:
    from memefuse.ablate import ablate
    from memefuse.project import assignments

    print(ablate(args.study, args.seeds, args.recipe, assignments(args.set)))
    return 0


def _cache(args: argparse.Namespace) -> int:
    from memefuse import cache

    for kind in args.clear:
        cache.clear(kind)
    print(cache.cache_folder(), *(f"{kind:<12}{cache.size(kind) / 1e6:>8,.0f} MB" for kind in CACHED), sep="\n")
    return 0


def _upgrade(args: argparse.Namespace) -> int:
    from memefuse.upgrade import upgrade

    print("\n".join(upgrade()) or "The project is up to date.")
    return 0


def _shipped(kind: str) -> str:
    return ", ".join(sorted(path.stem for path in (Path(__file__).parent / kind).glob("*.yaml")))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("memefuse", description="Classify image and text pairs, memes first.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: Callable[[argparse.Namespace], int], summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(action=action)
        return sub

    init = command("init", _init, "make a project folder")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument("--data", type=Path, metavar="PATH", help="a folder or a table; without it, the built-in demo")

    command("run", _run, "run `dvc repro`, with any further arguments, without an activated environment")

    check = command("check", _check, "count classes, and find unreadable files, duplicates and conflicting labels")
    check.add_argument("data", type=Path, nargs="?", metavar="PATH", help="without it, the data of params.yaml")
    check.add_argument("--out", type=Path, metavar="FILE.csv", help="list every row with a problem")

    predict = command("predict", _predict, "classify images, folders or tables")
    predict.add_argument("inputs", nargs="+", metavar="INPUT")
    predict.add_argument("--out", type=Path, metavar="FILE.csv", help="without it, standard output")
    predict.add_argument("--cluster", metavar="ADDRESS", help="of a Ray cluster that sees the same files, or auto")
    evaluate = command("evaluate", _evaluate, "score a bundle on labelled rows")
    evaluate.add_argument("table", metavar="TABLE")
    for sub in (predict, evaluate):
        sub.add_argument("--model", type=Path, default=Path("models/bundle"), metavar="BUNDLE")
        sub.add_argument("--images", type=Path, metavar="DIR", help="the folder that a table's image cells start from")
        sub.add_argument("--voters", type=Path, metavar="DIR", help="the folder of your own voters' files")
        sub.add_argument("--device", default="auto", help="auto, cpu, cuda, cuda:1 or mps")

    ablate = command("ablate", _ablate, "compare settings, and write the table to reports/ablations")
    ablate.add_argument("study", metavar="STUDY", help=f"a YAML file, or one of {_shipped('studies')}")
    ablate.add_argument("--seeds", type=int, nargs="+", metavar="N", help="in place of the study's")
    for sub in (init, ablate):
        sub.add_argument("--recipe", metavar="NAME", help=_shipped("recipes"))
        sub.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a value of params.yaml")

    score = command("score", _score, "MAMI's official scores of sub-tasks A and B")
    score.add_argument("truth", type=Path, metavar="TRUTH")
    score.add_argument("answer", type=Path, metavar="ANSWER")

    cache = command("cache", _cache, "show the size of the cache that all projects share, or clear it")
    cache.add_argument("--clear", nargs="+", default=[], choices=CACHED)
    command("upgrade", _upgrade, "refresh this project's dvc.yaml and stages after upgrading memefuse")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    args, rest = parser.parse_known_args(argv)
    if rest and args.action is not _run:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    args.rest = rest
    try:
        return args.action(args)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
