"""A drop-in for PPO's acting and its updates, where torch's overhead would be most of the time.

The model and the optimiser stay the only lasting state. Tests hold it against `Ppo.learn`.
"""

import math
from typing import Any

import numpy as np
from torch import Tensor, nn

from marl_algo_common import Adam, Linear, Mlp
from marl_algo_ppo.config import PpoSettings
from marl_algo_ppo.networks import PpoModel
from marl_core import Array, Observation, Rollouts

_WIDEST = 256


def can_compile(model: PpoModel) -> bool:
    """For an actor and a critic that are plain tanh MLPs, on the CPU."""
    networks: list[Any] = [] if model.shared else [model.actor, model.critic]
    if not (networks and model.scaled.is_cpu and all(type(n.encoder) is Mlp for n in networks)):
        return False
    layers = [layer for network in networks for layer in (*network.encoder.layers, *network.head)]
    return not any(part.image for part in model.layout.values()) and all(
        type(one) is nn.Tanh or (type(one) is Linear and one.out_features <= _WIDEST)
        for one in layers
    )


class CompiledPpo:
    def __init__(self, settings: PpoSettings, model: PpoModel, optimiser: Adam) -> None:
        from marl_algo_ppo import kernels  # numba is slow to import

        self._kernels, self._settings, self._model, self._optimiser = (
            kernels,
            settings,
            model,
            optimiser,
        )
        parts = np.cumsum([0, *model.choice_counts]) if model.discrete else np.zeros(0, np.int64)
        self._layout = kernels.Layout(_sizes(model.actor), _sizes(model.critic), parts)
        self._real = model.real_dimensions.numpy() | model.discrete
        self.refresh()

    def refresh(self) -> None:
        """Take the model's weights and scales, which something else has changed."""
        self._weights = _joined(self._optimiser.parameters)
        scales: Any = {**self._model.scales, "returns": self._model.returns}
        self._scales = {
            name: (scale.mean.numpy(), scale.std.numpy(), scale.clip)
            for name, scale in scales.items()
        }

    def _inputs(self, table: Observation) -> tuple[Array, Array, Array]:
        """What the actor and the critic see, and the outputs that are allowed. Each is by row."""
        model, copies = self._model, len(table.running)

        def scaled(name: str, values: Array) -> Array:
            mean, std, clip = self._scales[name]
            return np.asarray(
                np.minimum(np.maximum((values - mean) / std, -clip), clip), np.float32
            )

        own = seen = vector = scaled("features", table.features)
        if model.identifies:
            own = seen = np.hstack(
                [own, np.tile(np.eye(model.team, dtype=np.float32), (copies, 1))]
            )
        if model.central:
            state = (
                scaled("state", table.shared["state"].reshape(copies, -1))
                if "state" in self._scales
                else vector
            )
            seen = np.hstack([own, state.reshape(copies, -1).repeat(model.team, axis=0)])
        allowed: Array = np.ones((len(own), model.outputs), bool)
        if table.mask is not None:
            allowed[:, : table.mask.shape[1]], allowed[:, table.mask.shape[1] :] = table.mask, False
        elif model.team > 1:
            allowed = np.tile(self._real, (copies, 1))
        return own, seen, allowed

    def draw(self, table: Observation, rng: np.random.Generator | None) -> dict[str, Array]:
        """Each row's draw, its log-probability and its value. Without `rng`, the likeliest's."""
        model, shape = self._model, (len(table.copy), self._model.outputs)
        if rng is None:
            noise: Array = np.zeros(shape, np.float32)
        else:
            noise = (
                rng.gumbel(size=shape).astype(np.float32)
                if model.discrete
                else rng.standard_normal(shape, np.float32)
            )
        draw, log_probability, value = self._kernels.act(
            self._weights, *self._layout, *self._inputs(table), noise
        )
        if model.discrete:
            draw = (draw if model.has_action_parts else draw[:, 0]).astype(np.int64)
        mean, std, _ = self._scales["returns"]
        return {"draw": draw, "log_probability": log_probability, "value": value * std + mean}

    def learn(self, rollout: Rollouts, batches: int) -> Array:
        """One pass over shuffled steps, in so many minibatches. Gives what each logs, [them, 4]."""
        settings, optimiser, table, extras = (
            self._settings,
            self._optimiser,
            rollout.observation,
            rollout.extras,
        )
        acting, (mean, std, _) = table.acting, self._scales["returns"]
        minibatch = np.minimum(table.copy[acting] // settings.batch_size, batches - 1)
        columns = (
            *self._inputs(table),
            extras["draw"].reshape(len(acting), -1).astype(np.float32),
            extras["log_probability"],
            rollout.advantage,
            (extras["value"] - mean) / std,
            (rollout.value_target - mean) / std,
        )
        bounds = np.flatnonzero(np.diff(minibatch, prepend=-1, append=batches))
        batch = self._kernels.Minibatches(
            bounds, *(x if acting.all() else x[acting] for x in columns)
        )
        coefficients = self._kernels.Coefficients(
            clip=settings.clip,
            value_clip=settings.value_clip or math.inf,
            value_weight=settings.value_weight,
            entropy_weight=settings.entropy_weight,
            max_gradient_norm=settings.max_gradient_norm or math.inf,
            learning_rate=settings.learning_rate * optimiser.rate_share,
            eps=optimiser.eps,
        )
        counts, means, squares = map(list, zip(*optimiser.slots.values(), strict=True))
        vectors = self._weights, _joined(means), _joined(squares)
        logged = self._kernels.learn(*vectors, int(counts[-1]), self._layout, batch, coefficients)
        for vector, tensors in zip(vectors, (optimiser.parameters, means, squares), strict=True):
            _spread(vector, tensors)
        for count in counts[self._model.discrete :]:  # choices have no use for log σ
            count.numpy()[...] += len(logged)
        return logged


def _sizes(network: nn.Module) -> Array:
    layers = [module for module in network.modules() if isinstance(module, Linear)]
    return np.array([layers[0].in_features, *(layer.out_features for layer in layers)])


def _joined(tensors: list[Tensor]) -> Array:
    return np.concatenate([tensor.detach().numpy().ravel() for tensor in tensors])


def _spread(vector: Array, tensors: list[Tensor]) -> None:
    start = 0
    for tensor in tensors:
        tensor.detach().numpy().reshape(-1)[:] = vector[start : (start := start + tensor.numel())]
