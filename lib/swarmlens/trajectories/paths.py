"""A file, a folder, a glob or a pattern such as "tracks/{kind}/{id}.csv" -> files and fields."""

from __future__ import annotations

import glob
import os
import re
from pathlib import Path

from swarmlens.trajectories.columns import Roles
from swarmlens.trajectories.formats import SUFFIXES
from swarmlens.trajectories.log import free_name

Files = dict[Path, dict[str, str]]  # each file, in order, with the values of the pattern's fields
WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}  # any other stands for one character
TOKEN = r"(\{[^{}/]+\}|\*\*/?|\*|\?|\[[^]/]+\])"
PACKED = (".gz", ".bz2", ".zst")


def find_files(source: Path) -> Files:
    """The files that a path stands for. A path that exists is never a pattern."""
    if source.is_dir():
        files: Files = {
            path: {} for path in _glob(glob.escape(str(source)) + "/**") if _is_table(path)
        }
    elif source.exists():
        files = {source: {}}
    else:
        files = _match(re.split(TOKEN, source.as_posix()))
    if not files:
        what = "no table in" if source.is_dir() else "no file"
        raise ValueError(f"There is {what} {source}: check the path.")
    return files


def episode_fields(files: Files, roles: Roles) -> tuple[str, ...]:
    """The columns that tell episodes apart in several files. This may add the field "file"."""
    fields, episode = list(next(iter(files.values()))), roles["episode"]
    if episode and not roles["agent"] and set(episode) <= set(fields):
        # A trajectory has one label, so "ally/1.csv" and "enemy/1.csv" are different episodes.
        wider = (*(f for f in fields if f in roles["labels"] and f not in episode), *episode)
        few, many = ({tuple(map(v.get, key)) for v in files.values()} for key in (episode, wider))
        return wider if len(many) > len(few) else episode
    if episode:
        return episode
    named = {name for names in roles.values() for name in names}
    within = {*roles["agent"], *roles["time"]} & set(fields)
    if spare := [field for field in fields if field not in named]:
        _refuse_namesakes(files)
        return tuple(f for f in fields[: fields.index(spare[-1]) + 1] if f not in within)
    folders = {path.parent for path in files}
    if within and (len(folders) > 1 or len(fields) > 1):
        raise ValueError("Give the path a field that tells episodes apart, and name it in episode.")
    if within:  # one recording, with a file for each agent or moment
        return ()
    key, root = free_name("file", named), os.path.commonpath(list(folders))
    for path, values in files.items():
        values[key] = path.relative_to(root).as_posix()
    return (key,)


def _refuse_namesakes(files: Files) -> None:
    """Files that differ only where a wildcard stands may be one episode, or several."""
    first: dict[tuple[str, ...], Path] = {}
    for path, values in files.items():
        if (other := first.setdefault(tuple(values.values()), path)) != path:
            raise ValueError(
                f"{other} and {path} both have {values}: make the wildcard a field, or name the "
                "fields in episode if the files hold one episode."
            )


def _match(tokens: list[str]) -> Files:
    """Tokens are text to match as it is, then a field or a wildcard, by turns."""
    fields: list[str] = []
    wild, exact = glob.escape(tokens[0]), re.escape(tokens[0])
    for token, text in zip(tokens[1::2], tokens[2::2], strict=True):
        if not token.startswith("{"):
            exact += WILDCARDS.get(token, ".")
        elif (field := token[1:-1]) in fields:
            exact += f"(?:\\{fields.index(field) + 1})"
        else:
            exact += "([^/]+)"
            fields.append(field)
        wild += ("*" if token.startswith("{") else token) + glob.escape(text)
        exact += re.escape(text)
    greedy, lazy = re.compile(exact), re.compile(exact.replace("([^/]+)", "([^/]+?)"))
    files = {}
    for path in _glob(wild):
        if (one := greedy.fullmatch(name := path.as_posix())) and (other := lazy.fullmatch(name)):
            if one.groups() != other.groups():
                raise ValueError(
                    f"{path} fits the pattern as {one.groups()} and as {other.groups()}: use one "
                    "field for the part that is in doubt."
                )
            files[path] = dict(zip(fields, one.groups(), strict=True))
    return files


def _glob(pattern: str) -> list[Path]:
    """The files that match, but for hidden ones and the locks of open workbooks."""
    paths = map(Path, sorted(glob.glob(pattern, recursive=True)))  # noqa: PTH207
    return [path for path in paths if path.is_file() and not path.name.startswith("~$")]


def _is_table(path: Path) -> bool:
    return (path.with_suffix("") if path.suffix in PACKED else path).suffix.lower() in SUFFIXES
