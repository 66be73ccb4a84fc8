"""Co-MADDPG: MADDPG with the update order of a Stackelberg game."""

from torch import Tensor

from marl_algo_ddpg import Maddpg, TeamBatch


class CoMaddpg(Maddpg):
    """Agent 0 leads. From the last agent back, each learns against those just updated."""

    def update_agents(self, batch: TeamBatch) -> list[tuple[Tensor, Tensor]]:
        team, others, results = self.model, self.other_actions(batch), []
        for agent in reversed(team.learners):
            results.append(self.update_agent(agent, batch, others, self.next_actions(batch)))
            if agent != team.learners[0]:
                others[agent] = self.current_action(agent, batch)
        return results
