"""An IPython extension that logs each path that a kernel uses, for `inputs.collect`."""

# ruff: noqa: PTH100
import atexit
import gc
import os
import re
import sys
import sysconfig
import threading
from contextlib import suppress
from functools import wraps
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from swarmlens.book.runs import cache_folder
from swarmlens.book.runs.inputs import append, listed
from swarmlens.book.runs.sources import ROOT

LOG = "SWARMLENS_INPUT_LOG"  # the environment variable that says where
_COMPILED_READERS = ("pyarrow", "h5py")
# What belongs to the machine: its system, its packages, and their settings and caches.
_MACHINE = re.compile(
    r"^/(proc|sys|etc|usr/(local/)?(bin|lib|share/(fonts|zoneinfo)))/"
    r"|/((site|dist)-packages|__pycache__|etc/ipython|\.ipython|\.matplotlib)/"
    r"|/(\.cache|\.config|Caches)/(matplotlib/|numba/|$)"
)


def load_ipython_extension(shell: Any) -> None:
    recorder = _Recorder(Path(os.environ[LOG]))
    sys.addaudithook(recorder.audit)
    sys.meta_path.append(recorder)
    # The compiled readers open files unheard, but first pass each path to one of the last two.
    for module, name in [(os, "stat"), (os, "lstat"), (os.path, "expanduser"), (os, "fsencode")]:
        setattr(module, name, recorder.watch(getattr(module, name)))
    # A third of a short run would go on searching the imported libraries for garbage.
    gc.set_threshold(20_000)
    atexit.register(_close_files, shell)


def _close_files(shell: Any) -> None:
    """Collect what the notebook left open, and spare the interpreter its own slow search."""
    gc.freeze()  # `reset` would search too, before it has let anything go
    shell.reset(new_session=False)
    gc.unfreeze()
    gc.collect()
    gc.freeze()


class _Recorder:
    def __init__(self, log: Path) -> None:
        self.log, self.thread = log, threading.local()
        self.seen: set[tuple[str, Path]] = set()
        python = [f"{sys.base_prefix}/lib", *map(sysconfig.get_path, ("stdlib", "scripts"))]
        self.ignored: list[str | Path] = [ROOT, cache_folder(), *python]
        # Resolving a path looks at each folder above it.
        places = [*self.ignored, sysconfig.get_path("purelib"), Path.cwd()]
        self.above = {folder for place in places for folder in Path(place).parents}

    def note(self, how: str, path: Any, *, whole: bool = False) -> None:
        if isinstance(path, str | bytes | os.PathLike) and not getattr(self.thread, "busy", False):
            self.thread.busy = True  # noting a path opens files too
            try:
                with suppress(OSError, ValueError):  # the caller is about to meet the same error
                    name = os.path.abspath(os.fsdecode(path))
                    name = source_from_cache(name) if name.endswith(".pyc") else name
                    self._note(how, Path(name), whole)
            finally:
                self.thread.busy = False

    def _note(self, how: str, path: Path, whole: bool) -> None:
        if _MACHINE.search(f"{path.as_posix()}/") or any(map(path.is_relative_to, self.ignored)):
            return
        if path not in self.above and self.seen.isdisjoint([(how, path), ("written", path)]):
            self.seen.add((how, path))
            append(self.log, how, path)
            if how == "written":  # which works only if its folder exists
                self._note("looked", path.parent, whole=False)
        if whole and path.is_dir():
            for entry in [path / "*", *listed(path)]:
                self._note(how, entry, whole)

    def audit(self, event: str, details: tuple[Any, ...]) -> None:
        match event, details:
            case "open", (path, _, flags):
                blind = flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)
                self.note("written" if blind else "read", path)
            case ("os.rename", (_, path, *_)) | ("os.mkdir", (path, *_)):
                self.note("written", path)
            case "os.listdir" | "os.scandir", (str() | os.PathLike() | None as path,):
                # An import lists the working folder, yet does not depend on all that is there.
                if not _module(sys._getframe(1)).startswith(("importlib", "pkgutil")):
                    self.note("read", Path(path or ".", "*"))
            case "tempfile.mkdtemp", (path,):
                self.ignored.append(os.fsdecode(path))
            case "sqlite3.connect", (path,):
                self.note("given", path)
            case ("subprocess.Popen" | "os.exec", (_, command, *_)) | ("os.system", (command,)):
                for part in command if isinstance(command, list | tuple) else [command]:
                    for word in [os.fsdecode(part), *os.fsdecode(part).split()]:
                        self.note("given", word.strip("'\""))
            case ("swarmlens.reads", (path,)) | ("import", (_, path, *_)):  # if it is compiled
                self.note("read", path, whole=True)

    def find_spec(self, name: str, places: Any = None, target: Any = None) -> None:
        """Last among the finders, so asked only for a module that is absent."""
        for place in {*(places or sys.path)} - {str(ROOT.parent)}:
            for ending in (".py", "/*"):
                self.note("looked", Path(place, name.rpartition(".")[2] + ending))

    def watch(self, function: Any) -> Any:
        """Wrap a function of `os` that raises no audit event."""

        @wraps(function)
        def watched(path: Any, *rest: Any, **options: Any) -> Any:
            if function.__name__ in ("stat", "lstat"):
                self.note("looked", path)
            elif _module(frame := sys._getframe(1)).startswith(_COMPILED_READERS):
                self.note("given" if _may_write(frame) else "read", function(path), whole=True)
            return function(path, *rest, **options)

        for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if function in able:
                able.add(watched)
        return watched


def _may_write(frame: Any) -> bool:
    if not _module(frame).startswith(_COMPILED_READERS):
        return False
    writes = "write" in frame.f_code.co_qualname.lower() or frame.f_locals.get("mode", "r") != "r"
    return writes or _may_write(frame.f_back)


def _module(frame: Any) -> str:
    return str(frame.f_globals.get("__name__"))
