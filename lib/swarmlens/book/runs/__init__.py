"""Executing chapters: the cache, builds and sweeps."""

import atexit
import gc
import os
import sys
from pathlib import Path

import platformdirs

# Each job gets one core. Results then cannot depend on how many jobs share the machine.
ONE_THREAD = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
PRESETS = ("smoke", "standard", "paper")
TIMEOUT = 7200  # seconds for one cell, by default


def cache_folder() -> Path:
    root = os.environ.get("SWARMLENS_CACHE") or platformdirs.user_cache_dir("swarmlens")
    return Path(root, "v1").absolute()


def start_quickly() -> None:
    """Spare a process of our own the slowest parts of importing Jupyter's packages, and of exit."""
    # jsonschema would compile this optional grammar of addresses, which no notebook is checked by.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
