"""Finding image files: all those in a folder, or the one that a table's cell means."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

from memefuse.data.tables import TABLE_SUFFIXES, fold
from memefuse.errors import InputError

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif", ".heic", ".heif"}
SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "val", "valid", "validation", "development"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("unlabelled", "unlabeled"), "unlabelled"),
}


@functools.lru_cache(1024)
def split_named(name: str) -> str | None:
    """The split that a table or a folder is named after."""
    return SPLITS.get(re.sub(r"[ _-](set|data|split|images|seen|unseen)$", "", fold(name)))


def absolute(path: str | Path) -> Path:
    """Links are kept, so that a linked table still finds the images beside the link."""
    return Path(os.path.abspath(os.path.expanduser(path)))


def entries(folder: str | Path) -> list[os.DirEntry[str]]:
    """Sorted, without hidden files and what archivers, Office and Windows leave behind."""
    try:
        with os.scandir(folder) as found:
            kept = [entry for entry in found if not entry.name.startswith((".", "~$", "__MACOSX", "Thumbs.db"))]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    return sorted(kept, key=lambda entry: entry.name)


def is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()


def walk(folder: str | Path, above: tuple[str, ...] = ()) -> Iterator[str]:
    """Every file under a folder, through links but never in a circle."""
    real = os.path.realpath(folder)
    if real in above or (not os.access(folder, os.R_OK) and above):
        return
    for entry in entries(folder):
        if is_folder(entry):
            yield from walk(entry.path, (*above, real))
        else:
            yield entry.path


def is_image(path: str) -> bool:
    """By its name, so that a damaged image is reported; failing that, by its first bytes."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix in IMAGE_SUFFIXES or suffix in TABLE_SUFFIXES:
        return suffix in IMAGE_SUFFIXES
    from memefuse.data.images import has_image_header

    return os.path.isfile(path) and has_image_header(path)


def _folder_key(path: str) -> str:
    name = os.path.basename(os.path.dirname(path))
    return split_named(name) or fold(name)


class Finder:
    """Resolves a cell as a path from one of `folders`, else as the end of the path of one image under them."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.folders = [f"{folder}{os.sep}" for folder in folders]

    def __call__(self, cell: str, where: str, prefer: str = "") -> str:
        """An absolute path, of a missing file if nothing fits. Among namesakes, the folder called `prefer` wins."""
        cell = cell.replace("\\", "/")
        direct = [os.path.normpath(cell if os.path.isabs(cell) else folder + cell) for folder in self.folders]
        for path in direct:
            if os.path.isfile(path):
                return path
        wanted = fold(cell.removeprefix("./"))
        fits = [path for key, path in self._by_name.get(wanted.rpartition("/")[2], ()) if key.endswith(f"/{wanted}")]
        if len(fits) > 1:
            fits = [path for path in fits if _folder_key(path) == (split_named(prefer) or fold(prefer))] or fits
        elif fits and (split := split_named(prefer)) and {split, _folder_key(fits[0])} in self._sharing_names:
            fits = []  # another picture, in the folder of another split
        if len(fits) > 1 and len(set(map(os.path.realpath, fits))) > 1:
            raise InputError(f"{where}: {cell!r} fits both {fits[0]} and {fits[1]}; give its path, or set data.images")
        return fits[0] if fits else direct[0]

    @functools.cached_property
    def _sharing_names(self) -> set[frozenset[str]]:
        """The pairs of splits whose folders use the same names for their images."""
        groups = {frozenset(_folder_key(path) for _, path in fits) for fits in self._by_name.values() if len(fits) > 1}
        return {frozenset(pair) for group in groups for pair in combinations(group & set(SPLITS.values()), 2)}

    @functools.cached_property
    def _by_name(self) -> dict[str, list[tuple[str, str]]]:
        index: dict[str, list[tuple[str, str]]] = {}
        for path in dict.fromkeys(path for folder in self.folders for path in walk(folder)):
            key = fold(path).replace(os.sep, "/")
            stem, dot, suffix = key.rpartition(".")
            if dot + suffix in IMAGE_SUFFIXES:
                for name in (key, stem):
                    index.setdefault(name.rpartition("/")[2], []).append((name, path))
        return index
