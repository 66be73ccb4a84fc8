import numpy as np
import pytest

from marl_algo_pomo.history import History
from marl_core import Observation, Transition

NODES = 11


def history_of(masks):
    """Of two copies with three rollouts each. A row's features are its step and its number."""
    rows, history = np.arange(6), None
    for step, mask in enumerate(masks):
        table = Observation(
            features=np.column_stack([np.full(6, step), rows]),
            copy=rows // 3,
            active=rows != 4,
            running=np.ones(2, bool),
            mask=np.pad(mask, ((0, 0), (0, step))),  # a mask may grow wider
        )
        history = history or History(table, NODES)
        history.add(
            Transition(
                observation=table,
                action=mask.argmax(axis=1),
                reward=np.zeros(6),
                next_observation=table,
                parent=rows,
                terminated=np.zeros(2, bool),
                truncated=np.zeros(2, bool),
            )
        )
    return history


@pytest.mark.parametrize("size", [1, 4, 100])
def test_pieces_hold_each_free_choice_once_in_its_own_group(size):
    masks = np.random.default_rng(0).random((5, 6, NODES)) < 0.2
    found = []
    for chunk in history_of(masks).chunks(2, size):
        step, row = np.moveaxis(chunk.features, 2, 0)
        assert (row // 3 == np.arange(2)[chunk.groups, None]).all()
        assert np.array_equal(chunk.places, 6 * step + row)
        assert np.array_equal(chunk.legal, masks[step, row])
        assert np.array_equal(chunk.actions, masks[step, row].argmax(axis=2))
        found += chunk.places[chunk.real].tolist()
    assert sorted(found) == np.flatnonzero((masks.sum(axis=2) > 1) & (np.arange(6) != 4)).tolist()


def test_forced_moves_are_no_decisions():
    assert not history_of(np.eye(6, NODES, dtype=bool)[None]).has_decisions()
