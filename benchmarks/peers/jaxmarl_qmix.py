"""JaxMARL's QMIX on SMAX's 3m. Prints the CPU seconds of its compiled training loop.

    python jaxmarl_qmix.py SOURCE_FOLDER COPIES BATCH LENGTH UPDATES

Only JaxMARL's earliest source archives hold its learners, so SOURCE_FOLDER is that of 0.0.2. The
simulator is the installed release's. Each update follows LENGTH steps of every copy.
"""

import sys
import time
from pathlib import Path
from unittest.mock import MagicMock

import jax
import jaxmarl
from jaxmarl.environments import spaces
from jaxmarl.environments.smax import map_name_to_scenario

source, (copies, batch, length, updates) = Path(sys.argv[1]), map(int, sys.argv[2:])
sys.path.insert(0, str(source))
sys.modules |= dict.fromkeys(("wandb", "hydra", "omegaconf"), MagicMock())  # for its command line
sys.modules["gymnax.environments.spaces"] = spaces  # it needs only their classes
jax.tree_map = jax.tree.map  # its name at that time

from baselines.QLearning.qmix import make_train  # noqa: E402

CONFIG = {
    "NUM_ENVS": copies,
    "NUM_STEPS": length,
    "TOTAL_TIMESTEPS": copies * length * updates,
    "BUFFER_SIZE": 5_000,
    "BUFFER_BATCH_SIZE": batch,
    "AGENT_HIDDEN_DIM": 64,
    "AGENT_INIT_SCALE": 1.0,
    "PARAMETERS_SHARING": True,
    "MIXER_EMBEDDING_DIM": 32,
    "MIXER_HYPERNET_HIDDEN_DIM": 64,
    "MIXER_INIT_SCALE": 0.001,
    "EPSILON_START": 1.0,
    "EPSILON_FINISH": 1.0,
    "EPSILON_ANNEAL_TIME": 1,
    "MAX_GRAD_NORM": 10,
    "TARGET_UPDATE_INTERVAL": 50,
    "LR": 1e-3,
    "EPS_ADAM": 1e-8,
    "WEIGHT_DECAY_ADAM": 0.0,
    "TD_LAMBDA_LOSS": True,
    "TD_LAMBDA": 0.6,
    "GAMMA": 0.95,
    "NUM_TEST_EPISODES": 1,
    "TEST_INTERVAL": 10**9,
}
env = jaxmarl.make("HeuristicEnemySMAX", scenario=map_name_to_scenario("3m"))
type(env).name = "SMAC"  # by which that version knows to use the world's state
key = jax.random.PRNGKey(0)
train = jax.jit(make_train(CONFIG, env)).lower(key).compile()
start = time.process_time()
jax.block_until_ready(train(key))
print(time.process_time() - start)
