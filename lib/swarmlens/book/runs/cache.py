"""A disk cache for heavy results, shared safely between processes."""

import functools
import hashlib
import inspect
import json
import os
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from filelock import FileLock
from threadpoolctl import threadpool_limits

from swarmlens.book.runs import archive, cache_folder
from swarmlens.book.runs.sources import module_digest
from swarmlens.threads import one_thread

P = ParamSpec("P")
R = TypeVar("R")


def cached(function: Callable[P, R]) -> Callable[P, R]:
    """Keep a function's results, keyed on its arguments and on the source that it depends on."""
    # Read now: the files may be edited later, while this process still runs the old code.
    source = module_digest(Path(inspect.getfile(function)))
    signature = inspect.signature(function)

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        call = signature.bind(*args, **kwargs)
        call.apply_defaults()

        def compute() -> R:
            with one_thread(), threadpool_limits(1):
                return function(*args, **kwargs)

        name = f"{function.__module__}.{function.__name__}"
        return remember(name, [source, dict(call.arguments)], compute)

    return wrapper


def remember(
    name: str, key: Any, compute: Callable[[], R], valid: Callable[[R], bool] = lambda _: True
) -> R:
    """Return the result stored for `key`; compute it if it is missing, damaged or not `valid`."""
    path = cache_folder() / name / f"{fingerprint(key)}.zip"
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        return compute()
    with FileLock(path.with_suffix(".lock")):
        with suppress(OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            if valid(stored := archive.load(path)):
                return stored
        archive.save(compute(), path)
        # Read back, so that a first run and a later one see exactly the same value.
        return archive.load(path)


def fingerprint(value: Any) -> str:
    blobs: list[bytes] = []
    digest = hashlib.sha256(json.dumps(archive.pack(value, blobs)).encode())
    for blob in blobs:
        digest.update(blob)
    return digest.hexdigest()[:24]
