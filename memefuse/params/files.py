"""Reading and editing params.yaml and the recipes that overlay it."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from memefuse.errors import InputError
from memefuse.params import Params

PACKAGE = Path(__file__).parents[1]
RECIPES = PACKAGE / "recipes"
# A wheel carries the project's files inside the package; in a clone they are the clone's own.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent
TYPE_NAME = re.compile(r"str|int|float|bool|constrained-\w+|[\w-]*\[.*\]")  # as pydantic writes them


def read_yaml(source: Path | str, keep_comments: bool = False) -> Any:
    """A file, or a value typed as text. YAML 1.2, as DVC writes it: there, 3e-05 is a number."""
    try:
        return YAML(typ="rt" if keep_comments else "safe", pure=True).load(source)
    except (OSError, ValueError, TypeError, YAMLError) as error:
        raise InputError(f"cannot read {source}: {' '.join(str(error).split())}") from error


def write_yaml(values: Mapping, path: Path) -> None:
    yaml = YAML()
    yaml.width = 200
    yaml.default_flow_style = None
    yaml.representer.add_representer(type(None), lambda r, _: r.represent_scalar("tag:yaml.org,2002:null", "null"))
    yaml.dump(values, path)


def overlay(values: MutableMapping, changes: Mapping) -> MutableMapping:
    """Write `changes`, nested or with dotted keys, into `values`."""
    for key, value in changes.items():
        head, _, rest = str(key).partition(".")
        change = {rest: value} if rest else value
        if isinstance(change, Mapping) and isinstance(values.get(head), MutableMapping) and values[head]:
            overlay(values[head], change)
        else:
            values[head] = overlay({}, change) if rest else change
    return values


def recipe(name: str) -> Mapping:
    names = sorted(path.stem for path in RECIPES.glob("*.yaml"))
    if name not in names:
        raise InputError(f"there is no recipe called {name}; choose from {', '.join(names)}")
    return read_yaml(RECIPES / f"{name}.yaml")


def check_params(values: object, origin: object = "params.yaml") -> Params:
    """Keys that are left out take the shipped values, so a project written for an earlier release still opens."""
    if not isinstance(values, Mapping):
        raise InputError(f"{origin} must hold keys and values, such as `seed: 0`")
    defaults = read_yaml(TEMPLATE / "params.yaml")
    try:
        return Params.model_validate(overlay(read_yaml(TEMPLATE / "params.yaml"), values))
    except ValidationError as error:
        raise InputError(f"{origin}: {explain(error, defaults)}") from error


def explain(error: ValidationError, defaults: Any) -> str:
    """The first faulty key with all that it would accept, on one line."""
    faults = error.errors()
    first = faults[0]
    if first["type"] == "extra_forbidden":
        *parents, name = map(str, first["loc"])
        for parent in parents:
            defaults = defaults.get(parent, {}) if isinstance(defaults, dict) else {}
        close = difflib.get_close_matches(name, list(defaults or ()), 1)
        return f"{'.'.join([*parents, name])}: unknown key" + (f"; did you mean {close[0]}?" if close else "")
    # Where a key takes several types, each refuses it in turn, and its name is added to the location.
    places = [[str(part) for part in fault["loc"] if not TYPE_NAME.fullmatch(str(part))] for fault in faults]
    place = max((place for place in places if place[: len(places[0])] == places[0]), key=len)
    siblings = [fault for fault, other in zip(faults, places, strict=True) if other == place]
    first, key = siblings[0], ".".join(place)
    if first["type"] == "value_error":
        return f"{key}: " * bool(key) + first["msg"].removeprefix("Value error, ")
    reasons = " or ".join(fault["msg"].removeprefix("Input should be ") for fault in siblings)
    return f"{key}: {first['input']!r:.80} is not allowed; expected {reasons}"


def load_params(path: Path = Path("params.yaml")) -> Params:
    return check_params(read_yaml(path), path)
