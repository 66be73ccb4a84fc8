"""BenchMARL's QMIX on simple_spread. It runs in the peers' environment, and prints seconds.

python benchmarl_qmix.py COPIES BATCH UPDATES ROUNDS WARMUP
"""

import importlib
import sys
import tempfile
import time
from typing import Any

from benchmarl.algorithms import QmixConfig
from benchmarl.environments.pettingzoo.common import PettingZooClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.experiment.callback import Callback
from benchmarl.models import GruConfig, MlpConfig, SequenceModelConfig
from torch import nn
from torchrl.envs import PettingZooWrapper

HORIZON = 25


class Spread(PettingZooClass):  # type: ignore[misc]
    """BenchMARL's own entry names a module that PettingZoo no longer has."""

    def get_env_fun(self, num_envs: int, continuous_actions: bool, seed: int, device: str) -> Any:
        task = importlib.import_module("mpe2.simple_spread_v4")
        return lambda: PettingZooWrapper(
            task.parallel_env(), categorical_actions=True, return_state=True, seed=seed
        )


class Clock(Callback):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.times: list[float] = []

    def on_train_end(self, training_td: object, group: str) -> None:
        self.times.append(time.process_time())


if __name__ == "__main__":
    copies, batch, updates, rounds, warmup = map(int, sys.argv[1:])
    config, clock = ExperimentConfig.get_from_yaml(), Clock()
    config.off_policy_n_envs_per_worker = copies
    config.off_policy_collected_frames_per_batch = copies * HORIZON
    config.off_policy_train_batch_size = batch * HORIZON
    config.off_policy_n_optimizer_steps = updates
    config.off_policy_memory_size = 5_000 * HORIZON
    config.max_n_frames = (warmup + rounds) * copies * HORIZON
    config.evaluation = config.create_json = config.soft_target_update = False
    config.loggers, config.hard_target_update_frequency = [], 50
    layers = {"layer_class": nn.Linear, "activation_class": nn.ReLU}
    first = MlpConfig(num_cells=[], **layers)
    second = GruConfig.get_from_yaml()
    second.hidden_size, second.mlp_num_cells = 64, []
    with tempfile.TemporaryDirectory() as config.save_folder:
        Experiment(
            task=Spread("SIMPLE_SPREAD", {"max_cycles": HORIZON}),
            algorithm_config=QmixConfig.get_from_yaml(),
            model_config=SequenceModelConfig([first, second], intermediate_sizes=[64]),
            seed=0,
            config=config,
            callbacks=[clock],
        ).run()
    print(clock.times[-1] - clock.times[warmup - 1])
