"""rl4co's POMO, in the peers' environment: prints the seconds that some updates take.

    python benchmarks/rl4co_pomo.py CUSTOMERS BATCH STARTS WIDTH LAYERS HEADS FEED_FORWARD UPDATES

Its training step is called directly, which spares it Lightning's trainer and data loader.
"""

import sys
import time

import torch
from rl4co.envs import CVRPEnv
from rl4co.models import POMO

customers, batch, starts, width, layers, heads, feed_forward, updates = map(int, sys.argv[1:])
torch.set_num_threads(1)
torch.manual_seed(0)
env = CVRPEnv(generator_params={"num_loc": customers}, check_solution=False)
sizes = {
    "embed_dim": width,
    "num_encoder_layers": layers,
    "num_heads": heads,
    "feedforward_hidden": feed_forward,
}
model = POMO(env, policy_kwargs=sizes, num_starts=starts)
model.log_metrics = lambda *_, **__: {}
optimiser = torch.optim.Adam(model.parameters(), lr=1e-3, weight_decay=1e-6)


def train(count: int) -> None:
    for index in range(count):
        optimiser.zero_grad()
        model.shared_step(env.generator([batch]), index, "train")["loss"].backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()


train(updates)  # early tours have many routes, and so more steps
start = time.process_time()
train(updates)
print(time.process_time() - start)
