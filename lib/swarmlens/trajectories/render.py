"""Playing a recorded trajectory again, to see it as its environment draws it."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmlens.policy.schema import tabulate
from swarmlens.trajectories.episodes import environments
from swarmlens.trajectories.log import Log, first_step


def rendered(log: Log, env: Any, steps: Collection[int]) -> Iterator[NDArray[np.uint8]]:
    """A picture of each of these steps of a log's one trajectory, from its seed and its actions."""
    env = log.env_id if env is None else env
    if env is None or log.agent is not None or log.interface is None or "seed" not in log.labels:
        raise ValueError("a replay needs a Gymnasium environment, and a log that record made in it")
    if first_step(log):
        raise ValueError("a replay starts from the reset; give the whole episode, not a window")
    schema, states = tabulate(log)
    with ExitStack() as owned:
        (env,) = environments(env, 1, owned)
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            raise ValueError("env draws no pictures; give it the render mode 'rgb_array'")
        owned.callback(setattr, env.unwrapped, "render_mode", env.render_mode)
        env.unwrapped.render_mode = "rgb_array"
        seen = env.reset(seed=int(log.labels["seed"].iloc[0]))[0]
        for step, action in enumerate(log.played[: max(steps) + 1]):
            if env.observation_space != log.interface.observations or not np.allclose(
                schema.join([part.of(seen) for part in schema.parts]), states[step], equal_nan=True
            ):
                raise ValueError(
                    f"at step {step}, env does not show the state that the log holds; give the "
                    "environment that was recorded, with the same wrappers"
                )
            if step in steps:
                yield env.render()
            seen = env.step(action)[0]
