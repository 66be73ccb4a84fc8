"""The contract of an encoder."""

from copy import deepcopy

import numpy as np
import torch
from attrs import evolve
from torch import Tensor

from marl_algo_common.encoders.inputs import Inputs, InputSpec
from marl_algo_common.layers.normaliser import Normaliser
from marl_algo_common.models.model import Model
from marl_algo_common.models.network import Network
from marl_algo_common.saving import module_state, restore_module
from marl_core import Array
from marl_core.testing import Case, Subject, played, require, require_same, through_disk, unchanged
from marl_core.toolkit import TorchGenerator


def _prepared(subject: Subject, case: Case, seed: int = 0) -> tuple[Network, list[Inputs]]:
    """The encoder with a head, and its inputs at each step of random play."""
    spec = subject.make_env(case.copies).spec
    with TorchGenerator(case.seed + seed):
        network = Network(subject.choice, InputSpec.of(spec, (8, 8)), 2, recurrent=False)
    edges = {} if spec.edge_features is None else {"edge_features": Normaliser(spec.edge_features)}
    reader = Model(spec, edges)
    return network, [reader.inputs(deepcopy(turn.observation)) for turn in played(subject, case)]


def _embedding(network: Network, inputs: Inputs) -> Tensor:
    memory = torch.full((len(inputs.vector), network.memory_size), 0.5)
    return network.embed(inputs, memory)[0]


def _results(network: Network, steps: list[Inputs]) -> list[Array]:
    return [_embedding(network, inputs).detach().numpy() for inputs in steps]


def embeddings_have_one_shape(subject: Subject, case: Case) -> None:
    network, steps = _prepared(subject, case)
    for inputs, result in zip(steps, _results(network, steps), strict=True):
        shape = (len(inputs.vector), network.width)
        require(
            (result.shape, result.dtype.name) == (shape, "float32"),
            f"An embedding is {result.dtype}{list(result.shape)}, not float32{list(shape)}.",
        )
        require(np.isfinite(result).all(), "An embedding holds NaN or infinity.")


def seeds_repeat(subject: Subject, case: Case) -> None:
    (first, steps), (second, _) = _prepared(subject, case), _prepared(subject, case)
    require_same(
        _results(first, steps),
        _results(second, steps),
        "The same seed gave other embeddings. Draw only from torch's generator, and in `forward` "
        "only while `self.training`.",
    )


def copies_are_independent(subject: Subject, case: Case) -> None:
    case = evolve(case, copies=max(case.copies, 2), steps=1)
    network, (inputs,) = _prepared(subject, case)
    other = torch.from_numpy(played(subject, case)[0].observation.copy > 0)
    changed = deepcopy(inputs)
    for tensor in (changed.vector, *changed.images.values()):
        tensor[other] = torch.ones_like(tensor[other])
    before, after = _results(network, [inputs, changed])
    require_same(
        before[~other.numpy()],
        after[~other.numpy()],
        "A row's embedding depends on other copies' rows. Use no statistics of the whole batch "
        "unless `self.training`.",
        exact=False,
    )


def inputs_are_not_mutated(subject: Subject, case: Case) -> None:
    network, steps = _prepared(subject, case)
    arrays = [x.numpy() for inputs in steps for x in (inputs.vector, *inputs.images.values())]
    with unchanged("The encoder", inputs=arrays):
        _results(network, steps)


def it_reads_the_vector_and_has_gradients(subject: Subject, case: Case) -> None:
    """A critic's action comes in the vector, so an actor learns only if gradients reach that."""
    network, steps = _prepared(subject, evolve(case, copies=3, steps=10))
    reached = False
    for inputs in steps:
        inputs.vector = inputs.vector.clone().requires_grad_()
        with TorchGenerator(case.seed):
            output = network.train().head(_embedding(network, inputs)).sum()
        output.backward()
        reached |= inputs.vector.grad is not None and bool(inputs.vector.grad.any())
    require(
        reached,
        "No gradient reaches `inputs.vector`, which also holds a critic's action and an agent's "
        "identity. Read it or `inputs.flat`, and detach nothing.",
    )


def state_restores_exactly(subject: Subject, case: Case) -> None:
    (original, steps), (twin, _) = _prepared(subject, case), _prepared(subject, case, seed=1)
    with TorchGenerator(case.seed):
        _results(original.train(), [inputs for inputs in steps if len(inputs.vector) > 1])
    restore_module(twin, through_disk(module_state(original)))
    require_same(
        _results(original.eval(), steps),
        _results(twin, steps),
        "A twin with the same `state_dict` gave other embeddings. Keep all that is random or "
        "changes in parameters and buffers.",
    )


CHECKS = (
    embeddings_have_one_shape,
    seeds_repeat,
    copies_are_independent,
    inputs_are_not_mutated,
    it_reads_the_vector_and_has_gradients,
    state_restores_exactly,
)
