"""Co-MADDPG: MADDPG with the update order of a Stackelberg game."""

from torch import Tensor

from marl_algo_ddpg import Maddpg, TeamBatch


class CoMaddpg(Maddpg):
    """Agent 0 leads. From the last agent back, each learns against those just updated."""

    def update_agents(self, batch: TeamBatch) -> list[tuple[Tensor, Tensor]]:
        team, others, results = self.model, list(batch.actions), []
        for agent in reversed(team.learners):
            results.append(self.update_agent(agent, batch, others, self.next_actions(batch)))
            if agent != team.learners[0]:
                response = team.pre_tanh(agent, batch.own[agent]).detach().tanh()
                others[agent] = response * batch.acting[:, agent, None]
        return results
