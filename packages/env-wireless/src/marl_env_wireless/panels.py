"""The study's twelve figures, as data."""

from collections.abc import Iterator
from typing import Literal

from attrs import frozen

from marl_env_wireless import scenarios
from marl_env_wireless.config import WirelessSettings
from marl_env_wireless.scenarios import CONSTANT, HEURISTICS, ORACLE, OURS
from marl_env_wireless.scores import Scores
from marl_experiments import Estimate, curve_of

Points = list[tuple[float | str, Estimate]]

QOE, LAMBDA = "qoe_system", "coopetition/lambda"
_AXES = {
    QOE: "system QoE",
    "fairness": "Jain fairness",
    "rate_satisfaction": "share of bit-rate users satisfied",
    "snr": "SNR offset, dB",
    "users": "users, with {share:.0%} of them semantic",
    "semantic": "semantic users, of {users}",
    "steepness": "β",
    "threshold": "QoE threshold",
}
_IN_CHANGED_CELLS = (
    ("03-snr-qoe", "QoE against SNR", "snr", QOE),
    ("04-snr-fairness", "Fairness against SNR", "snr", "fairness"),
    ("05-users-qoe", "QoE against load", "users", QOE),
    ("06-users-rate", "Rate satisfaction against load", "users", "rate_satisfaction"),
    ("09-semantic-share", "QoE against the semantic share", "semantic", QOE),
)
_TRAINED = "Each was trained as shown."


@frozen(kw_only=True)
class Panel:
    name: str
    title: str
    x: str
    y: str
    origin: str  # whether the policies were retrained
    series: dict[str, Points]
    kind: Literal["points", "curves", "rows"] = "points"
    dodged: bool = False  # the methods are set a little apart along x, so that none hides another


def panels(scores: Scores, usual: WirelessSettings) -> list[Panel]:
    found = [*_final(scores), *_over_training(scores, usual.horizon), *_changed(scores, usual)]
    return sorted(found, key=lambda panel: panel.name)


def _final(scores: Scores) -> Iterator[Panel]:
    everyone = {method: method for method in (*scores.learners, *HEURISTICS)}
    bounds = {CONSTANT: CONSTANT, ORACLE: ORACLE}
    for name, title, methods in (
        ("01-summary", "Every method", everyone),
        ("10-ablation", "Ablation", scenarios.ABLATIONS | bounds),
    ):
        series: dict[str, Points] = {
            method: [(label, scores.estimate(method, QOE))] for label, method in methods.items()
        }
        yield Panel(
            name=name,
            title=title,
            x="method",
            y=_AXES[QOE],
            origin=_TRAINED,
            series=series,
            kind="rows",
        )
    for number, (key, values) in enumerate(scenarios.SENSITIVITIES.items(), 11):
        series = {OURS: [(x, scores.estimate(scenarios.with_shaper(key, x), QOE)) for x in values]}
        series |= {method: [(x, scores.estimate(method, QOE)) for x in values] for method in bounds}
        yield Panel(
            name=f"{number}-{key}",
            title=f"Sensitivity to {_AXES[key]}",
            x=_AXES[key],
            y=_AXES[QOE],
            origin="Retrained at each value.",
            series=series,
        )


def _changed(scores: Scores, usual: WirelessSettings) -> Iterator[Panel]:
    origin = (
        "Retrained at each point."
        if scores.budget.retrain
        else "Trained in the usual cell, and only re-evaluated here."
    )
    for name, title, scenario, metric in _IN_CHANGED_CELLS:
        points = scenarios.cells(usual)[scenario].items()
        series: dict[str, Points] = {
            method: [(x, scores.estimate(method, metric, changes)) for x, changes in points]
            for method in (*scores.learners, *HEURISTICS)
        }
        origins = (
            f"{origin} The best constant and the oracle maximise QoE at each point. "
            "Markers are shifted sideways to stay apart."
        )
        yield Panel(
            name=name,
            title=title,
            x=_AXES[scenario].format(share=usual.semantic_users / usual.users, users=usual.users),
            y=_AXES[metric],
            origin=origins,
            dodged=True,
            series=series,
        )


def _over_training(scores: Scores, horizon: int) -> Iterator[Panel]:
    def logged(method: str, metric: str) -> Points:
        curve = curve_of(scores.runs[method], metric, method)
        if curve is None:
            return []
        low, high = (curve.value, curve.value) if curve.band is None else curve.band
        rows = zip(curve.steps / horizon, curve.value, low, high, strict=True)
        return [(float(x), Estimate(*map(float, values))) for x, *values in rows]

    during = "Measured during training, with exploration."
    qoe = {method: logged(method, f"train/{QOE}") for method in scores.learners}
    blend = {method: logged(method, LAMBDA) for method in (OURS, "Independent DDPG")}
    yield Panel(
        name="02-convergence",
        title="Convergence",
        x="episode",
        y=_AXES[QOE],
        origin=during,
        series=qoe,
        kind="curves",
    )
    yield Panel(
        name="07-lambda",
        title="λ over training",
        x="episode",
        y="mean λ",
        origin=during,
        series=blend,
        kind="curves",
    )
    against: dict[str, Points] = {}
    for method, points in blend.items():
        qoe_at = {x: estimate.value for x, estimate in qoe[method]}
        pairs = [(qoe_at[x], estimate) for x, estimate in points if x in qoe_at]
        against[method] = [*sorted(pairs, key=lambda pair: pair[0])]
    yield Panel(
        name="08-lambda-qoe",
        title="λ against QoE",
        x=_AXES[QOE],
        y="mean λ",
        origin=during,
        series=against,
    )
