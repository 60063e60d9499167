"""A Stable-Baselines3 model as a policy. Its networks are called directly, which is quick."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.torch_layers import MlpExtractor

from swarmlens.arrays import Matrix
from swarmlens.checks import listed
from swarmlens.policy.core import Forward, Reading, Scores
from swarmlens.policy.schema import Schema
from swarmlens.policy.spaces import Part, parts
from swarmlens.policy.torch_modules import evaluating, read_distribution

PACKAGES = ("stable_baselines3", "sb3_contrib")


def from_baselines(model: Any, schema: Schema) -> Reading:
    """`model` is an algorithm, whose VecNormalize is then applied, or its bare policy."""
    network = getattr(model, "policy", model)
    if hasattr(network, "lstm_actor"):
        raise ValueError(
            "a recurrent policy depends on more than its state; use a feed-forward one"
        )
    normaliser = None if model is network else model.get_vec_normalize_env()
    if normaliser is None and was_normalised(vars(model)):
        raise ValueError(NEEDS_STATISTICS)
    space, device = network.observation_space, network.device
    inputs = {part: _input(schema, space, part) for part in parts(space)}

    def on_states(head: Forward) -> Scores:
        def scores(matrix: Matrix, _: Any) -> Any:
            seen = {
                part.path: torch.from_numpy(normalised(normaliser, part.path, given(matrix)))
                for part, given in inputs.items()
            }
            nest = {path[0]: tensor.to(device) for path, tensor in seen.items() if path}
            return head(nest or seen[()].to(device))

        return evaluating(network, scores)

    kind, actor = _actor(network)
    critic = _critic(network)
    return Reading(
        on_states(actor),
        kind,
        space=network.action_space,
        critic=critic and on_states(critic),
        noise=None if _is_stock(network) else 1e-4,
        masked="action_masks" in inspect.signature(network.predict).parameters,
    )


NEEDS_STATISTICS = (
    "the model was trained with VecNormalize, and is lost without it; load the two together with "
    "sl.load_model(path, normalize='vecnormalize.pkl'), or with normalize=False if only the "
    "rewards were scaled"
)


def was_normalised(saved: dict[str, Any]) -> bool:
    """Whether the last observations that an algorithm kept show that it trained on scaled ones."""
    seen, original = saved.get("_last_obs"), saved.get("_last_original_obs")
    if seen is not None and saved.get("env") is not None:
        return False  # it last trained in the environment that it still holds
    if original is None or "learning_starts" not in saved:
        return original is not None
    # An off-policy algorithm keeps both in any case, so look for what no environment would give.
    space = saved["observation_space"]
    for part in parts(space) if seen is not None else ():
        box, last, raw = part.of(space), part.of(seen), part.of(original)
        if isinstance(box, spaces.Box) and (
            last.dtype != raw.dtype or (_within(box, raw) and not _within(box, last))
        ):
            return True
    return False


def normalised(normaliser: Any, path: tuple[Any, ...], array: Any) -> Any:
    """One part of some observations, as a VecNormalize would pass it on."""
    if normaliser is None or not normaliser.norm_obs:
        return array
    statistics = normaliser.obs_rms.get(path[0]) if path else normaliser.obs_rms
    if statistics is None:
        return array
    scaled = (array - statistics.mean) / np.sqrt(statistics.var + normaliser.epsilon)
    return scaled.clip(-normaliser.clip_obs, normaliser.clip_obs).astype(np.float32)


def _within(box: spaces.Box, rows: Any) -> bool:
    return bool(((rows >= box.low - 1e-6) & (rows <= box.high + 1e-6)).all())


def _is_stock(network: Any) -> bool:
    layers = (type(layer).__module__.partition(".")[0] for layer in network.modules())
    return set(layers) <= {"torch", *PACKAGES}


def _actor(network: Any) -> tuple[str, Forward]:
    """What the network's action is made from, and the function that gives it."""
    space = network.action_space
    stock = type(network).__module__.startswith(PACKAGES) and hasattr(network, "mlp_extractor")

    def head(seen: Any) -> Any:
        features = network.extract_features(seen)
        features = features if network.share_features_extractor else features[0]
        # NumPy's tanh can be ten times as fast as torch's. In play, every bit is left as it was.
        if type(network.mlp_extractor) is MlpExtractor and features.is_cpu and len(features) > 256:
            for layer in network.mlp_extractor.policy_net:
                tanh = type(layer) is torch.nn.Tanh
                features = torch.from_numpy(np.tanh(features.numpy())) if tanh else layer(features)
            return network.action_net(features)
        return network.action_net(network.mlp_extractor.forward_actor(features))

    def action(seen: Any) -> Any:
        plain = stock and not network.squash_output
        mean = head(seen) if plain else network._predict(seen, deterministic=True)
        mean = mean.cpu().numpy().reshape(-1, *space.shape)
        if network.squash_output:
            return network.unscale_action(mean)
        return mean.clip(space.low, space.high)

    if isinstance(space, spaces.Box):
        return "action", action
    if hasattr(network, "q_net"):
        return "q", network.q_net
    if hasattr(network, "quantile_net"):
        return "q", lambda seen: network.quantile_net(seen).mean(dim=1)
    if stock:
        return "logits", head
    if hasattr(network, "get_distribution"):
        return "logits", lambda seen: read_distribution(network.get_distribution(seen))[1]
    extractor = network.features_extractor  # ARS, which takes the action of the highest score
    return "ranks", lambda seen: network.action_net(network.extract_features(seen, extractor))


def _critic(network: Any) -> Forward | None:
    """The value of a state: for SAC and its kin, that of the action which the actor takes."""

    def value(seen: Any) -> Any:
        values = network.critic(seen, network._predict(seen, deterministic=True))
        if isinstance(values, tuple):
            return torch.cat(values, dim=1).min(dim=1).values
        return values.mean(dim=(1, 2))  # TQC's quantiles

    return getattr(network, "predict_values", value if hasattr(network, "critic") else None)


def _input(schema: Schema, space: Any, wanted: Part) -> Callable[[Matrix], Any]:
    """How to take one part of the model's observation from a matrix of states."""
    image = is_image_space(wanted.of(space))
    # Stable-Baselines3 trains on an image with its channels first, however the game draws it.
    shapes = [wanted.shape, *([(*wanted.shape[1:], wanted.shape[0])] if image else [])]
    found = _locate(schema, space, wanted, shapes)
    if found is None:
        held = [part.path or part.shape for part in schema.parts] or schema.names
        raise ValueError(
            f"the model observes {wanted.path or ''}{wanted.shape}, but the states hold "
            f"{listed(held)}; give them as its environment did, with the same wrappers. For "
            "VecFrameStack, use gymnasium's FrameStackObservation and FlattenObservation"
        )
    columns, shape = found
    whole = np.array_equal(columns, np.arange(len(schema.names)))
    coded, moved = schema.coded[columns].any(), shape != wanted.shape

    def given(matrix: Matrix) -> Any:
        if coded:
            rows = schema.frame(matrix).iloc[:, columns].to_numpy(np.float32, copy=True)
        else:
            rows = (matrix if whole else matrix.take(columns, axis=1)).astype(np.float32)
        rows = rows.reshape(-1, *shape)
        return np.ascontiguousarray(np.moveaxis(rows, -1, 1)) if moved else rows

    return given


def _locate(
    schema: Schema, space: Any, wanted: Part, shapes: list[tuple[int, ...]]
) -> tuple[Any, tuple[int, ...]] | None:
    """The columns of a part and their shape: by key, by the recorder's names, or by position."""
    image = len(shapes) > 1
    for part, columns in zip(schema.parts, schema.columns, strict=False):
        if part.path == wanted.path and part.shape in shapes:
            return columns, part.shape
        if part.path == wanted.path and part.size == wanted.size and not image:
            return columns, wanted.shape
    for shape in shapes:
        columns = schema.names.get_indexer(wanted._replace(shape=shape).names)
        if (columns >= 0).all() and (wanted.path or wanted.size == len(schema.names)):
            return columns, shape
    every = list(parts(space))
    keyed = wanted.path and (schema.named or schema.parts[0].path)
    if image or keyed or sum(part.size for part in every) != len(schema.names):
        return None
    start = sum(part.size for part in every[: every.index(wanted)])
    return schema.order[start : start + wanted.size], wanted.shape
