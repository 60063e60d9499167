"""Reading, saving and recording logs. Run as a script, it measures 1 and 10 million rows."""

import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from harness import compare

import swarmlens as sl

KEYS = ["game", "player", "round"]
ROLES = {"episode": "game", "agent": "player", "time": "round", "action": "move"}
ROLES |= {"state": ["x", "y", "speed", "zone"], "labels": ["side", "strategy"]}
PANDAS = "pandas, with the same sort and checks"


def write_games(path, rows):
    """Games of 2 players and 50 rounds, as they were played, so that the reader must sort."""
    rng, row = np.random.default_rng(0), np.arange(rows)
    strategy = rng.integers(4, size=rows // 100).repeat(100)
    move = np.where(rng.random(rows) < 0.3, strategy, rng.integers(5, size=rows))

    def words(codes, names):
        return pa.array(names.split()).take(codes)

    columns = {
        "game": row // 100,
        "round": row % 100 // 2,
        "player": words(row % 2, "first second"),
        "move": words(move, "up down left right wait"),
        "x": rng.integers(15, size=rows),
        "y": rng.integers(15, size=rows),
        "speed": rng.normal(size=rows).round(6),
        "zone": words(rng.integers(3, size=rows), "north middle south"),
        "side": words(row % 2, "ally enemy"),
        "strategy": words(strategy, "a b c d"),
    }
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def by_pandas(frame):
    """The same sort and the same two checks."""
    steps = frame.sort_values(KEYS)
    labels = steps[["game", "player", "side", "strategy"]].drop_duplicates()
    return steps, labels, steps.duplicated(KEYS).any(), labels.duplicated(KEYS[:2]).any()


def reading(folder, count):
    csv, saved, size = folder / "games.csv", folder / "games.parquet", f"{count:,} rows x 10"
    write_games(csv, count)
    frame, log = pd.read_csv(csv), sl.read_trajectories(csv, **ROLES)
    peer, rounds = PANDAS, 21 if count < 100_000 else 3
    yield compare(
        "read_trajectories, CSV",
        size,
        lambda: sl.read_trajectories(csv, **ROLES),
        peer,
        lambda: by_pandas(pd.read_csv(csv)),
        target=1,
        rounds=rounds,
    )
    yield compare(
        "read_trajectories, DataFrame",
        size,
        lambda: sl.read_trajectories(frame, **ROLES),
        peer,
        lambda: by_pandas(frame),
        target=1,
        rounds=rounds,
    )
    yield compare("Log.save", size, lambda: log.save(saved), rounds=1)
    yield compare("read_trajectories, saved log", size, lambda: sl.read_trajectories(saved))
    yield compare("join_logs", size, lambda: sl.join_logs([log, log]), rounds=1)


def reading_other_forms(folder, count=100_000):
    """A file from a spreadsheet in Europe, and one that is nearly all fractions."""
    write_games(path := folder / "games.csv", count)
    games = pd.read_csv(path)
    states = pd.DataFrame(np.random.default_rng(0).normal(size=(count, 16)), dtype="float32")
    states = states.add_prefix("state_")
    wide = games.drop(columns=ROLES["state"]).join(states)
    for form, frame, state, options in (
        ("with decimal commas", games, ROLES["state"], {"sep": ";", "decimal": ","}),
        ("with 16 columns of fractions", wide, list(states), {}),
    ):
        frame.to_csv(path, index=False, **options)
        yield compare(
            f"read_trajectories, CSV {form}",
            f"{count:,} rows x {frame.shape[1]}",
            partial(sl.read_trajectories, path, **ROLES | {"state": state}),
            PANDAS,
            lambda options=options: by_pandas(pd.read_csv(path, **options)),
            target=1,
        )


def reading_tracks(folder, count=500, length=300):
    """A file for each track, as recordings of movement often come."""
    rng, paths = np.random.default_rng(0), [folder / f"track_{i}.csv" for i in range(count)]
    for path in paths:
        x, y = rng.normal(size=(2, length)).cumsum(axis=1).round(5)
        pd.DataFrame({"t": np.arange(length) / 50, "x": x, "y": y}).to_csv(path, index=False)

    def one_by_one():
        steps = pd.concat(map(pd.read_csv, paths), keys=range(count), names=["id"])
        return steps.reset_index("id").sort_values(["id", "t"]).duplicated(["id", "t"]).any()

    yield compare(
        "read_trajectories, path pattern",
        f"{count:,} files of {length} rows",
        lambda: sl.read_trajectories(folder / "track_{id}.csv", time="t", position=("x", "y")),
        PANDAS,
        one_by_one,
        target=1,
    )


def recording():
    from stable_baselines3 import PPO

    model = PPO("MlpPolicy", "CartPole-v1", seed=0, device="cpu")
    env = gymnasium.make("CartPole-v1")

    def predict_loop(steps):
        rows, (state, _) = [], env.reset(seed=0)
        for _ in range(steps):
            action = model.predict(state)[0]
            following, reward, terminated, truncated, _ = env.step(action)
            rows.append((*state, int(action), reward))
            state = env.reset()[0] if terminated or truncated else following
        return pd.DataFrame(rows)

    for given, source, episodes in (
        ("id", "CartPole-v1", 20),
        ("id", "CartPole-v1", 200),
        ("object", env, 20),
    ):
        steps = int((sl.record(source, model, episodes).action_codes >= 0).sum())
        yield compare(
            f"record, environment given as an {given}",
            f"{steps:,} CartPole steps",
            lambda source=source, episodes=episodes: sl.record(source, model, episodes),
            "a loop over Stable-Baselines3's predict",
            lambda steps=steps: predict_loop(steps),
        )


def rows():
    with tempfile.TemporaryDirectory() as folder:
        for count in (10_000, 1_000_000):
            yield from reading(Path(folder), count)
        yield from reading_other_forms(Path(folder))
        yield from reading_tracks(Path(folder))
    yield from recording()


def analyse(path):
    """Print each stage's CPU time, and the process's peak memory by its end."""

    def stage(name, work):
        start = time.process_time()
        result = work()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e6)
        print(f"  {name:<15}{time.process_time() - start:6.1f} CPU-s {gigabytes:5.2f} GB")
        return result

    read, infer, predict = sl.read_trajectories, sl.infer_rewards, sl.predictability
    log = stage("read", lambda: read(path, **ROLES))
    stage("rewards", lambda: infer(log))
    stage("predictability", lambda: predict(log, "strategy"))


if __name__ == "__main__":
    if len(sys.argv) == 3:
        write_games(sys.argv[1], int(sys.argv[2]))
    elif len(sys.argv) == 2:
        analyse(sys.argv[1])
    else:  # fresh processes, so that each peak is its own
        with tempfile.TemporaryDirectory() as folder:
            for count in (1_000_000, 10_000_000):
                print(f"{count:,} rows", flush=True)
                command = [sys.executable, __file__, f"{folder}/games.csv"]
                subprocess.run([*command, str(count)], check=True)
                subprocess.run(command, check=True)
