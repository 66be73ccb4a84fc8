"""The causal fit: how much each action dimension drives the reward."""

import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from marl_core import Array

_RESOLUTION = 1e-6  # relative; below it, float32 data holds only rounding


def causal_weights(effects: Array) -> Array:
    """w = d · softmax(b), so the weights average one. Both are [dimensions]."""
    shares = np.exp(effects - effects.max())
    return np.asarray(len(effects) * shares / shares.sum())


def unconstrained_effects(states: Array, actions: Array, rewards: Array) -> Array:
    """b as in the authors' code, where an action that is ordered after the reward gets zero."""
    import lingam

    data = np.column_stack([states, actions, rewards]).astype(np.float64)
    effects, used = np.zeros(data.shape[1]), _independent_columns(data)
    if len(used) > 1 and used[-1] == data.shape[1] - 1:
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            effects[used] = lingam.DirectLiNGAM().fit(data[:, used]).adjacency_matrix_[-1]
    return effects[states.shape[1] : -1]


def varies(columns: Array) -> Array:
    """Which columns of [rows, columns] are not constant."""
    return np.asarray(np.ptp(columns, axis=0) > _RESOLUTION * np.abs(columns).max(axis=0))


def action_effects(
    states: Array, actions: Array, rewards: Array, *, full: bool = False, standardised: bool = False
) -> Array:
    """b, the actions' part of DirectLiNGAM's reward row, with the reward held to be a sink.

    States are [rows, features], actions [rows, dimensions] and rewards [rows]. An action
    that is constant, like all of them when the reward is, has no effect.
    """
    causes = np.hstack([actions, states]).astype(np.float64)
    rewards = rewards.astype(np.float64)
    effects = np.zeros(causes.shape[1])
    if varies(rewards) and (used := _independent_columns(causes)).size:
        data = np.column_stack([causes[:, used], rewards])
        noisy = len(_independent_columns(data)) > len(used)
        effects[used] = _reward_row(data, full=full) if noisy else _exact_row(data)
    if standardised and effects.any():
        effects *= causes.std(axis=0) / rewards.std()
    return effects[: actions.shape[1]]


def _independent_columns(causes: Array) -> Array:
    """Constant or dependent columns turn LiNGAM's scores into NaN. Earlier ones are kept."""
    kept: list[int] = []
    basis = np.empty((0, len(causes)))
    with threadpool_limits(1):
        for index in np.flatnonzero(varies(causes)):
            centred = causes[:, index] - causes[:, index].mean()
            rest = centred - (basis @ centred) @ basis
            rest -= (basis @ rest) @ basis  # a second pass restores what rounding lost
            if np.linalg.norm(rest) > _RESOLUTION * np.linalg.norm(causes[:, index]):
                kept.append(int(index))
                basis = np.vstack([basis, rest / np.linalg.norm(rest)])
    return np.array(kept, np.int64)


def _exact_row(data: Array) -> Array:
    """The reward is linear without noise, where the lasso's criterion would divide by zero."""
    centred = data - data.mean(axis=0)
    with threadpool_limits(1):
        return np.asarray(np.linalg.lstsq(centred[:, :-1], centred[:, -1])[0])


def _reward_row(data: Array, *, full: bool) -> Array:
    """The last column's coefficients on the others.

    A sink needs no search for the causal order, only DirectLiNGAM's closing adaptive lasso.
    """
    import lingam  # takes seconds, which `describe` and `eval` need not spend
    from lingam.utils import make_prior_knowledge, predict_adaptive_lasso

    reward = data.shape[1] - 1
    # One thread, as sums split over several round differently on each machine.
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the lasso's path reports each near-tie
        if not full:
            return np.asarray(predict_adaptive_lasso(data, list(range(reward)), reward))
        prior = make_prior_knowledge(data.shape[1], sink_variables=[reward])
        model = lingam.DirectLiNGAM(prior_knowledge=prior).fit(data)
        return np.asarray(model.adjacency_matrix_[reward, :reward])
