"""The command line, as whole commands."""

import itertools
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import Row, compare, seconds

BUSY = """\
# %% tags=["parameters"]
seed: int = 0

# %%
total = sum(i * seed for i in range(100_000_000))
"""


def python(*arguments, **options):
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, **options)


def rows():
    yield compare("`import swarmlens`", "", lambda: python("-c", "import swarmlens"), limit=1)
    yield compare("`swarmlens --help`", "", lambda: python("-m", "swarmlens", "--help"), limit=0.5)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "busy.py").write_text(BUSY)
        fresh = (f"out{number}" for number in itertools.count())

        def command(*arguments, cwd=folder):
            environment = os.environ | {"SWARMLENS_CACHE": f"{folder}/cache"}
            return seconds(lambda: python("-m", "swarmlens", *arguments, cwd=cwd, env=environment))

        def sweep(jobs):
            grid = ["-p", "seed=1,2,3,4,5,6"]
            return command("sweep", "busy.py", *grid, "--jobs", str(jobs), "--out", next(fresh))

        both = partial(sweep, 2), "1 job", partial(sweep, 1)
        yield compare("`swarmlens sweep`, 2 jobs", "6 busy runs", *both, target=1.7, rounds=1)
        yield Row("`swarmlens init`", "23 chapters", command("init", "course"))
        rendering = command("build", "--no-execute", cwd=f"{folder}/course")
        yield Row("`swarmlens build --no-execute`", "23 chapters", rendering, limit=60)
