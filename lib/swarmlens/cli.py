"""The `swarmlens` command. Each subcommand imports its work, so that `--help` is quick."""

import argparse
import re
import sys
from pathlib import Path
from typing import Any

from swarmlens.book.runs import PRESETS, TIMEOUT, start_quickly


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if arguments is None:  # the process is ours, and not a caller's
        start_quickly()
    try:
        return options.command(options)
    except (ValueError, OSError) as error:
        print(f"swarmlens: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("swarmlens: interrupted; the same command goes on from here", file=sys.stderr)
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("swarmlens", description="The swarmlens book and reports.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    build = commands.add_parser("build", help="execute the chapters and render the book")
    build.set_defaults(command=_build)
    build.add_argument("chapters", nargs="*", metavar="CHAPTER", help="execute only these")
    build.add_argument("--preset", choices=PRESETS, default="standard", help="default: standard")
    build.add_argument("--seed", type=int, default=0, help="default: 0")
    build.add_argument("--jobs", type=int, help="chapters at once (default: the cores, up to 4)")
    build.add_argument("--no-execute", action="store_true", help="render the stored outputs")
    build.add_argument("--save", action="store_true", help="store the outputs in notebooks/")
    build.add_argument("--out", type=Path, default="_build", metavar="DIR", help="writes DIR/html")

    sweep = commands.add_parser("sweep", help="execute one chapter over a grid of parameters")
    sweep.set_defaults(command=_sweep)
    sweep.add_argument("chapter", metavar="CHAPTER", help="a number, a name or a notebook's path")
    sweep.add_argument("-p", action="append", default=[], metavar="NAME=V1,V2", help="an axis")
    sweep.add_argument("--grid", type=Path, metavar="FILE", help="axes as YAML: `seed: [0, 1]`")
    where = sweep.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=int, help="runs at once (default: the cores)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    sweep.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets results.csv")

    report = commands.add_parser("report", help="write one HTML file on an agent or a log")
    for command in (build, sweep, *_report_parsers(report)):
        limit = f"seconds for one cell (default: {TIMEOUT})"
        command.add_argument("--timeout", type=float, default=TIMEOUT, metavar="S", help=limit)

    read = commands.add_parser("read", help="serve the stored chapters as a book, on this machine")
    read.set_defaults(command=_read)
    read.add_argument("--port", type=int, default=0, help="default: any that is free")

    init = commands.add_parser("init", help="make an editable copy of the book")
    init.set_defaults(command=_init)
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument("--student", action="store_true", help="leave the solutions out")
    return parser


def _report_parsers(report: argparse.ArgumentParser) -> list[argparse.ArgumentParser]:
    """Each option is a parameter of the report's notebook, which holds the defaults."""
    kinds = report.add_subparsers(required=True, dest="kind")
    names: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "NAME"}

    agent = kinds.add_parser("agent", help="how it plays, what it relies on and where it fails")
    agent.add_argument("model", metavar="MODEL", help="a saved Stable-Baselines3 model")
    agent.add_argument("--env", required=True, metavar="ID", help="its Gymnasium id")
    agent.add_argument("--normalize", metavar="FILE", help="its saved VecNormalize")
    agent.add_argument("--trusted", action="store_true", help="run the code of a custom policy")
    agent.add_argument("--greedy", action="store_true", help="take the likeliest action")
    agent.add_argument("--episodes", type=int, metavar="N", help="default: 100")
    agent.add_argument("--dimension", type=int, metavar="N", help="the action's part to explain")
    agent.add_argument("--feature-names", **names, help="one for each number of an observation")
    agent.add_argument("--action-names", **names, help="one for each action")

    log = kinds.add_parser("log", help="whether a label can be read, or which strategies there are")
    log.add_argument("source", metavar="FILE", help="or a folder, or 'tracks/{kind}/{id}.csv'")
    log.add_argument("--episode", **names, help="the columns that tell episodes apart")
    log.add_argument("--agent", metavar="NAME", help="the column that tells agents apart")
    log.add_argument("--time", metavar="NAME", help="the column to sort by")
    log.add_argument("--action", metavar="NAME", help="the column of actions")
    log.add_argument("--state", **names, help="the columns of what the agent saw")
    log.add_argument("--position", **names, help="the columns of coordinates")
    log.add_argument("--geographic", action="store_true", help="they are longitude and latitude")
    log.add_argument("--names", **names, help="one for each column, if there is no header")
    log.add_argument("--encoding", help="such as cp1252")
    log.add_argument("--decimal", metavar="MARK", help="a point or a comma")
    log.add_argument("--label", metavar="NAME", help="the column to read from behaviour")
    log.add_argument("--groups", **names, help="columns that no fold may split, such as a person")
    log.add_argument("--pool", **names, help="columns whose trajectories form one sample")
    log.add_argument("--folds", type=int, metavar="N", help="default: 5")

    for kind in (agent, log):
        kind.set_defaults(command=_report)
        kind.add_argument("--seed", type=int, default=0, help="default: 0")
        kind.add_argument("--out", type=Path, default="report.html", help="default: report.html")
    return [agent, log]


def _report(options: argparse.Namespace) -> int:
    from swarmlens.book.runs.report import write_report

    given = {name: value for name, value in vars(options).items() if value is not None}
    _, kind, out, timeout = map(given.pop, ("command", "kind", "out", "timeout"))
    for name, value in given.items():
        if isinstance(value, list):  # `x,y` is two names, and "speed, m/s" is one
            given[name] = [part for each in value for part in re.split(",(?! )", each)]
    write_report(kind, given, out, timeout)
    print(out)
    return 0


def _build(options: argparse.Namespace) -> int:
    from swarmlens.book.runs.build import build

    names = ("preset", "seed", "jobs", "save", "timeout")
    settings = {name: getattr(options, name) for name in names}
    print(build(options.chapters, options.out, run=not options.no_execute, **settings))
    return 0


def _read(options: argparse.Namespace) -> int:
    from swarmlens.book.runs.build import serve

    serve(options.port)
    return 0


def _sweep(options: argparse.Namespace) -> int:
    from swarmlens.book.runs.parameters import read_grid
    from swarmlens.book.runs.sweep import sweep

    grid = read_grid(options.p, options.grid)
    settings = {name: getattr(options, name) for name in ("jobs", "scheduler", "timeout")}
    table = sweep(options.chapter, grid, options.out, **settings)
    errors = table.loc[table["status"] != "ok", "error"]
    print(options.out / "results.csv")
    if len(errors):
        raise ValueError(f"{len(errors)} of {len(table)} runs failed; the first: {errors.iloc[0]}")
    return 0


def _init(options: argparse.Namespace) -> int:
    from swarmlens.book.runs.course import init

    written, kept = init(options.folder, student=options.student)
    print(f"{options.folder}: wrote {len(written)} files, and left {len(kept)} as they were")
    return 0
