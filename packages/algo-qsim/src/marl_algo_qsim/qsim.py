"""The learner `qsim`, which is VDN or QMIX with another target."""

from typing import ClassVar

from marl_algo_qmix import Iql, Mixer, Qmix, Vdn
from marl_algo_qsim.config import QsimSettings
from marl_core import EnvSpec


class Qsim(Iql):
    """QSIM: QMIX or VDN whose TD target is smoothed over similar joint actions."""

    Settings: ClassVar[type] = QsimSettings
    check_settings = (
        Qmix.check_settings[0] | {"target": {"candidates": 4}},
        Vdn.check_settings[0]
        | {"mixer": "vdn", "target": {"name": "qsim-neighbourhood", "width": 8}},
    )

    @staticmethod
    def make_mixer(settings: QsimSettings, spec: EnvSpec) -> Mixer:
        return (Qmix if settings.mixer == "qmix" else Vdn).make_mixer(settings, spec)
