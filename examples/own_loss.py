"""SAC with a Huber loss for its critics: --learner own_loss:HuberSac"""

from torch.nn.functional import huber_loss

from marl_algo_sac import Sac


class HuberSac(Sac):
    def critic_loss(self, values, target, weights):
        """Both critics' values are [steps, 2]; the target and the weights are [steps]."""
        losses = huber_loss(values, target[:, None].expand_as(values), reduction="none")
        return (losses.sum(dim=1) * weights).mean()
