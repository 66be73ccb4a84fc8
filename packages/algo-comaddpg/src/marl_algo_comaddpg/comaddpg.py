"""Co-MADDPG: MADDPG with the update order of a Stackelberg game."""

from torch import Tensor

from marl_algo_ddpg import Maddpg, TeamBatch


class CoMaddpg(Maddpg):
    """Co-MADDPG: MADDPG with a leader-follower order of updates.

    Agent 0 leads. From the last agent back, each learns against those just updated.
    """

    def update_agents(self, batch: TeamBatch) -> list[tuple[Tensor, Tensor]]:
        team, others, results = self.model, self.other_actions(batch), []
        next_actions = self.next_actions(batch)
        for agent in reversed(team.learners):
            results.append(self.update_agent(agent, batch, others, next_actions))
            if agent == team.learners[0]:
                break
            others[agent] = self.current_action(agent, batch)
            if next_actions is not None:  # its target actor has just moved
                moved = self.target_network.network.pre_tanh(agent, batch.next_own[agent]).tanh()
                next_actions[:, agent, : team.sizes[agent]] = (
                    moved * batch.continues[:, agent, None]
                )
        return results
