"""Print the table of ratios: `python tests/benchmarks/run.py [AREA...]`."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

from swarmlens.book.runs import ONE_THREAD

HEADER = ["work", "size", "ratio", "peer", "target", "ours", "its time", "first call", "note"]


def duration(seconds):
    if seconds is None:
        return ""
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def cells(row):
    ratio = row.peer / row.ours if row.peer else None
    target = ""
    if row.target and ratio:
        target = f"{row.target:g}x, {'met' if ratio >= row.target else '**missed**'}"
    elif row.limit:
        target = f"{duration(row.limit)}, {'met' if row.ours <= row.limit else '**missed**'}"
    verdict = [f"{ratio:.1f}x" if ratio else "", row.peer_name, target]
    return [row.work, row.size, *verdict, *map(duration, (row.ours, row.peer, row.first)), row.note]


def main():
    if not ONE_THREAD.items() <= os.environ.items():  # it must be set before NumPy loads
        sys.exit(subprocess.call([sys.executable, *sys.argv], env=os.environ | ONE_THREAD))
    found = sorted(Path(__file__).parent.glob("bench_*.py"))
    print("|", " | ".join(HEADER), "|\n|" + "---|" * len(HEADER))
    for area in sys.argv[1:] or [path.stem.removeprefix("bench_") for path in found]:
        for row in importlib.import_module(f"bench_{area}").rows():
            print("|", " | ".join(cells(row)), "|", flush=True)


if __name__ == "__main__":
    main()
