"""Which files are the parts of a table that is named by a folder, a pattern or a list.

No row is passed over in silence, and none is counted twice. A file in a folder is a part if its
name or its first bytes say that it is Parquet. Notes and writers' bookkeeping are left out, and a
table of another format is an error.
"""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatch
from glob import glob
from itertools import takewhile
from pathlib import Path
from typing import TypeAlias

from funtree.errors import DataError
from funtree.support.writing import FileName, real_path

Parts: TypeAlias = FileName | Sequence[FileName]

_PARQUET = {".parquet", ".parq", ".pq"}  # Hive's own files have no suffix
_OTHER_TABLES = re.compile(r"(?i)\.([ct]sv|arff|xlsx?|orc|avro|arrow|feather|gz|bz2|xz|zip|zst)")
_VERSIONED = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json*"}


def files_in(source: Parts) -> dict[str, Sequence[str]]:
    """The parts in order, each with the folders whose names may be keys."""
    found: dict[str, Sequence[str]] = {}
    for root in _roots(source):
        files = _files(root)
        found |= {str(path): files[path] for path in sorted(files, key=_numbers_in_order)}
    if not found:
        raise DataError("no Parquet files are there")
    check_unversioned(found)
    return found


def is_pattern(name: FileName) -> bool:
    """Whether a name has wildcards. A file's own name is no pattern."""
    return _has_wildcards(name) and not os.path.exists(name)


def check_unversioned(paths: Iterable[FileName]) -> None:
    """Refuse what lies anywhere in a table whose log says which of its rows still count."""
    folders = {(path if path.is_dir() else path.parent) for path in map(real_path, paths)}
    for folder in sorted({above for each in folders for above in (each, *each.parents)}):
        for kind, log in _VERSIONED.items():
            if glob(log, root_dir=folder):
                raise DataError(
                    f"{folder} is a table in {kind} format, and {kind} tables hold deleted rows "
                    "too: export this one to a folder outside it first"
                )


def would_join(path: Path, source: Parts) -> bool:
    """Whether the file at this real path is one of the source's, or would be once written."""
    for root in _roots(source):
        files = _files(root)
        if path in map(real_path, files):
            return True
        fixed = takewhile(lambda name: not _has_wildcards(name), root.parts)
        base = Path(*fixed) if is_pattern(root) else root
        # Links give a folder several names, and the source may know it by any of them.
        for folder in {base, *(each for file in files for each in file.parents)}:
            if folder.is_relative_to(base) and path.is_relative_to(real := real_path(folder)):
                names = (folder / path.relative_to(real)).relative_to(base).parts
                if _is_matched(names, root.relative_to(base).parts):
                    return True
    return False


def _roots(source: Parts) -> list[Path]:
    names = [source] if isinstance(source, str | os.PathLike) else source
    return [Path(name).expanduser() for name in names]


def _files(root: Path) -> dict[Path, Sequence[str]]:
    """The files that one name stands for. A folder that a pattern matches stands for its own."""
    if root.is_dir():
        check_unversioned([root])  # even if it has no parts
        return _once({path: path.relative_to(root).parts[:-1] for path in _walked(root)})
    if not is_pattern(root):
        return {root: root.parts[:-1]}
    matches = map(Path, glob(str(root), recursive=True))
    shown = [path for path in matches if not any(map(_is_hidden, {*path.parts} - {*root.parts}))]
    paths = (path for each in shown for path in (_walked(each) if each.is_dir() else [each]))
    return _once({path: path.parts[:-1] for path in paths})


def _walked(root: Path) -> Iterator[Path]:
    """The parts in a folder and below it. Links are followed last, and so only to new folders."""
    waiting, seen = deque([root]), set[Path]()
    try:
        while waiting:
            if (real := real_path(folder := waiting.popleft())) in seen:
                continue
            seen.add(real)
            for path in sorted(each for each in folder.iterdir() if not _is_hidden(each.name)):
                if path.is_dir():
                    (waiting.append if path.is_symlink() else waiting.appendleft)(path)
                elif _is_part(path):
                    yield path
    except OSError as error:
        raise DataError(f"{error.filename} cannot be opened ({error.strerror})") from None


def _once(files: Mapping[Path, Sequence[str]]) -> dict[Path, Sequence[str]]:
    """The files, without those that a link such as `latest` leads to a second time."""
    folders = dict.fromkeys(path.parent for path in files)
    names: dict[Path, Path] = {}
    for folder in sorted(folders, key=lambda each: sum(map(os.path.islink, [each, *each.parents]))):
        names.setdefault(real_path(folder), folder)
    kept = set(names.values())
    return {path: above for path, above in files.items() if path.parent in kept}


def _is_part(path: Path) -> bool:
    if _is_named_parquet(path):
        return True
    with path.open("rb") as file:
        if file.read(4) == b"PAR1":
            return True
    if _OTHER_TABLES.fullmatch(path.suffix):
        raise DataError(
            f"{path} may hold rows too, but only Parquet files can be parts: "
            "move it, or name the parts by a pattern such as '*.parquet'"
        )
    return False


def _is_named_parquet(path: Path) -> bool:
    return not path.suffix or not _PARQUET.isdisjoint(map(str.lower, path.suffixes))


def _is_matched(names: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether a pattern finds a file at this path, or a folder that would not pass over it."""
    if not names:
        return not pattern
    if _is_hidden(names[0]) and names[0] not in pattern[:1]:
        return False
    if not pattern:
        file = Path(names[-1])
        is_table = _is_named_parquet(file) or bool(_OTHER_TABLES.fullmatch(file.suffix))
        return is_table and not any(map(_is_hidden, names))
    if pattern[0] == "**":
        return _is_matched(names, pattern[1:] or "*") or _is_matched(names[1:], pattern)
    return fnmatch(names[0], pattern[0]) and _is_matched(names[1:], pattern[1:])


def _is_hidden(name: str) -> bool:
    """Writers keep their bookkeeping under names such as _SUCCESS, _temporary and .part-0.crc."""
    return name[0] in "_." and "=" not in name


def _has_wildcards(name: FileName) -> bool:
    return not set(os.fspath(name)).isdisjoint("*?[")


def _numbers_in_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)) + str(path)
