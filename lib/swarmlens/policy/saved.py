"""Loading a saved Stable-Baselines3 or sb3-contrib model, without running code from its files."""

from __future__ import annotations

import base64
import inspect
import io
import json
import os
import pickle
import re
import zipfile
from collections import OrderedDict
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

try:
    from swarmlens.policy import stable_baselines as sb3
except ModuleNotFoundError:
    raise ValueError(
        'a saved model needs Stable-Baselines3; in your clone of swarmlens, pip install ".[sb3]"'
    ) from None

_SHARED = "mlp_extractor.shared_net.0.weight"
_UNUSED = ("optimizer_class", "optimizer_kwargs")
# All that a pickle is allowed to call, by module (or package, for NumPy) and name.
_CALLS = {
    ("collections", "OrderedDict"): OrderedDict,
    ("numpy", "dtype"): np.dtype,
    ("numpy", "_reconstruct"): lambda *_: np.empty(0),
    ("numpy", "scalar"): lambda dtype, data: np.frombuffer(data, dtype)[0],
    ("numpy", "_frombuffer"): lambda data, dtype, shape, order: np.frombuffer(data, dtype).reshape(
        shape, order=order
    ),
}


@dataclass(frozen=True, eq=False, repr=False)
class SavedModel:
    """A trained `policy`, with the statistics of the VecNormalize that it was trained in."""

    policy: Any
    normaliser: Any = None

    def __repr__(self) -> str:
        scaled = "" if self.normaliser is None else ", with VecNormalize"
        return f"SavedModel({type(self.policy).__name__}{scaled})"

    def get_vec_normalize_env(self) -> Any:
        return self.normaliser

    def predict(self, observation: Any, *arguments: Any, **options: Any) -> Any:
        """Stable-Baselines3's `predict`, on the environment's own observations."""
        if isinstance(observation, dict):
            seen = {k: sb3.normalised(self.normaliser, (k,), v) for k, v in observation.items()}
        else:
            seen = sb3.normalised(self.normaliser, (), observation)
        return self.policy.predict(seen, *arguments, **options)


def load_model(
    path: str | os.PathLike[str],
    *,
    normalize: str | os.PathLike[str] | bool | None = None,
    trusted: bool = False,
) -> SavedModel:
    """Load the policy of any Stable-Baselines3 or sb3-contrib algorithm, however old the file.

    Args:
        path: The file that ``model.save`` wrote, with or without its ``.zip``.
        normalize: The file that ``VecNormalize.save`` wrote. By default it is looked for where
            the RL Zoo keeps it. False says that the observations were not scaled.
        trusted: Run the code in the file that defines a policy or feature extractor of its
            author's own. Without this, no code from the file is run.
    """
    path = Path(path).expanduser()
    path = path if path.is_file() or path.suffix == ".zip" else Path(f"{path}.zip")
    try:
        with zipfile.ZipFile(path) as archive:
            saved = json.loads(archive.read("data"))
            weights = io.BytesIO(archive.read("policy.pth"))
        state = torch.load(weights, map_location="cpu", weights_only=True)
        for key in ("observation_space", "action_space", "_last_obs", "_last_original_obs"):
            saved[key] = _field(saved.get(key))
        kind, settings = (_field(saved[key], trusted) for key in ("policy_class", "policy_kwargs"))
    except (OSError, KeyError, json.JSONDecodeError, zipfile.BadZipFile, pickle.PickleError):
        raise ValueError(
            f"{str(path)!r} is not a saved model; give the .zip that model.save wrote"
        ) from None
    for key in ("observation_space", "action_space"):
        saved[key] = _space(saved[key])
    policy = _build(_class(kind), saved, settings, state)
    if normalize is None or normalize is True:
        normalize = _beside(path)
        if normalize is None and sb3.was_normalised(saved):
            raise ValueError(sb3.NEEDS_STATISTICS)
        if normalize is None and "learning_starts" in saved:
            _refuse_stray_statistics(path.parent)
    return SavedModel(policy, _statistics(Path(normalize), policy) if normalize else None)


class _Inert:
    """Stands in for whatever else a pickle names. It keeps what it is given, and does nothing."""

    source = ("", "")

    def __init__(self, *_: Any, **__: Any) -> None: ...

    __call__ = __setitem__ = append = extend = __init__

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state if isinstance(state, dict) else {})


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        known = _CALLS.get(("numpy" if module.partition(".")[0] == "numpy" else module, name))
        return known or type(name, (_Inert,), {"source": (module, name)})


def _field(value: Any, trusted: bool = False) -> Any:
    if not isinstance(value, dict) or ":serialized:" not in value:
        return value
    content = base64.b64decode(value[":serialized:"])
    return pickle.loads(content) if trusted else _Unpickler(io.BytesIO(content)).load()


def _space(saved: Any) -> spaces.Space[Any]:
    """A space of gym's or Gymnasium's, of any version, made afresh."""
    match type(saved).__name__:
        case "Box":
            return spaces.Box(saved.low, saved.high, dtype=saved.dtype)
        case "Discrete":
            return spaces.Discrete(saved.n, start=getattr(saved, "start", 0))
        case "MultiDiscrete":
            return spaces.MultiDiscrete(saved.nvec)
        case "MultiBinary":
            return spaces.MultiBinary(saved.n)
        case "Dict":
            return spaces.Dict([(key, _space(inner)) for key, inner in saved.spaces.items()])
    raise ValueError(f"the model has a space of the kind {type(saved).__name__}; load it yourself")


def _class(saved: Any) -> Any:
    """The network class that a stand-in names, if it is torch's or Stable-Baselines3's own."""
    if isinstance(saved, dict):
        return {key: _class(value) for key, value in saved.items()}
    if not isinstance(saved, _Inert) and _Inert not in getattr(saved, "__mro__", ()):
        return saved
    module, name = saved.source
    stock = module.startswith(("torch.nn.modules.", *(f"{package}." for package in sb3.PACKAGES)))
    found = getattr(import_module(module), name, None) if stock and inspect.isclass(saved) else None
    if not (inspect.isclass(found) and issubclass(found, torch.nn.Module)):
        raise ValueError(
            "the model has a policy or feature extractor of its author's own, and loading that "
            "runs their code; if you trust them, use sl.load_model(path, trusted=True)"
        )
    return found


def _build(kind: Any, saved: dict[str, Any], settings: dict[str, Any], state: Any) -> Any:
    """The policy alone: no environment, replay buffer or optimiser is needed to ask it."""
    takes = inspect.signature(kind).parameters
    open_ended = any(each.kind is each.VAR_KEYWORD for each in takes.values())
    settings = {
        k: v for k, v in settings.items() if (k in takes or open_ended) and k not in _UNUSED
    }
    unused = {"lr_schedule": lambda _: 0.0, "optimizer_class": _Inert}
    unused["use_sde"] = saved.get("use_sde", False)
    settings = {k: v for k, v in unused.items() if k in takes or open_ended} | _class(settings)
    layers = settings.get("net_arch")
    if isinstance(layers, list) and (dict in map(type, layers) or _SHARED in state):
        settings["net_arch"], state = _unshared(layers, state)
    policy = kind(saved["observation_space"], saved["action_space"], **settings)
    if isinstance(getattr(policy, "action_net", None), torch.nn.Sequential):  # ARS, before 1.7
        state = {re.sub(r"^action_net(?=\.\D)", "action_net.0", k): v for k, v in state.items()}
    try:
        missing, extra = policy.load_state_dict(state, strict=False)
    except RuntimeError as error:
        missing, extra = [str(error)], []
    # Before version 1.7 the one extractor was saved under one name.
    if extra or any(not key.startswith(("pi_features", "vf_features")) for key in missing):
        raise ValueError(
            f"the weights do not fit this version of Stable-Baselines3 ({(extra or missing)[0]}); "
            "load the file with the version that wrote it, and pass the model"
        )
    return policy.eval()


def _unshared(layers: list[Any], state: Any) -> tuple[dict[str, list[int]], Any]:
    """Old actors and critics could share their first layers. Give each a copy of those."""
    shared, own = (layers[:-1], layers[-1]) if isinstance(layers[-1], dict) else (layers, {})
    moved = {}
    for key, weights in state.items():
        if not (found := re.fullmatch(r"mlp_extractor\.(\w+)_net\.(\d+)\.(\w+)", key)):
            moved[key] = weights
            continue
        net, depth, name = found.groups()
        for side in ("policy", "value") if net == "shared" else (net,):
            start = 0 if net == "shared" else 2 * len(shared)
            moved[f"mlp_extractor.{side}_net.{start + int(depth)}.{name}"] = weights
    return {side: shared + own.get(side, []) for side in ("pi", "vf")}, moved


def _beside(path: Path) -> Path | None:
    """The RL Zoo keeps ``<env>/vecnormalize.pkl`` beside ``<env>.zip`` and ``best_model.zip``."""
    runs = [config.parent for config in path.parent.glob("*/config.yml")]
    folder = runs[0] if len(runs) == 1 and path.stem == "best_model" else path.with_suffix("")
    return found if (found := folder / "vecnormalize.pkl").is_file() else None


def _refuse_stray_statistics(folder: Path) -> None:
    """An off-policy model's own file seldom shows that it needs them, so look at its neighbours."""
    for other in sorted(filter(Path.is_file, folder.glob("*.pkl"))):
        with other.open("rb") as file:
            if b"VecNormalize" in file.read(200):  # a pickle opens with its class
                raise ValueError(
                    f"the model may have been trained with the VecNormalize in {str(other)!r}; "
                    "give its own to sl.load_model(path, normalize=), or False if it had none"
                )


def _statistics(path: Path, policy: Any) -> Any:
    try:
        with path.expanduser().open("rb") as file:
            found = _Unpickler(file).load()
    except (OSError, EOFError, pickle.PickleError):
        found = None
    if type(found).__name__ != "VecNormalize":
        raise ValueError(f"normalize={str(path)!r} is not a saved VecNormalize; check the path")
    if found.norm_obs and _space(found.observation_space).shape != policy.observation_space.shape:
        raise ValueError(f"{str(path)!r} scales other observations than the model's; give its own")
    return found
