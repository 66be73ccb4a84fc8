import pytest
import torch

from marl_algo_common import Adam, RmsProp, linear_schedule


def weights():
    return [torch.tensor(values, requires_grad=True) for values in ([1.0, -2.0], 3.0)]


def losses(first, second, step):
    """The second weight gets a gradient only at every other step."""
    return [first.pow(3).sum(), *[second * first[0]] * (step % 2)]


def test_adam_moves_like_torchs_bit_for_bit():
    ours, theirs, options = weights(), weights(), {"eps": 1e-5, "weight_decay": 0.1}
    optimiser = Adam(ours, 0.1, max_norm=2, **options)
    reference = torch.optim.Adam(theirs, fused=True, **options)
    for step in range(6):
        optimiser.rate_share = 1 / (1 + step)
        reference.param_groups[0]["lr"] = 0.1 * optimiser.rate_share
        optimiser.minimise(losses(*ours, step))
        reference.zero_grad()
        for loss in losses(*theirs, step):
            loss.backward()
        torch.nn.utils.clip_grad_norm_(theirs, 2)
        reference.step()
    assert all(map(torch.equal, ours, theirs))


def test_a_forgotten_weight_takes_a_first_step_again():
    first, second = weights()
    optimiser = Adam([first, second], 0.1)
    optimiser.minimise([first.sum() + second])
    optimiser.forget([first])
    optimiser.minimise([-first.sum() - second])
    assert first.tolist() == pytest.approx([1, -2])
    assert second.item() == pytest.approx(2.9 + 0.1 / 19)  # its mean is −0.01 / 0.19


def test_a_schedule_stays_at_its_end():
    assert [linear_schedule(1, 3, progress) for progress in (-1, 0.25, 2)] == [1, 1.5, 3]


def test_rmsprop_moves_like_torchs():
    ours, theirs = (torch.tensor([1.0, -2.0], requires_grad=True) for _ in range(2))
    optimiser, reference = RmsProp([ours], 0.01), torch.optim.RMSprop([theirs], 0.01, eps=1e-5)
    for _ in range(5):
        optimiser.minimise([ours.pow(3).sum()])
        reference.zero_grad()
        theirs.pow(3).sum().backward()
        reference.step()
    assert torch.equal(ours, theirs)


def test_adam_needs_no_private_kernel(monkeypatch):
    results = []
    for has_kernel in (True, False):
        if not has_kernel:
            monkeypatch.delattr(torch, "_fused_adam_")
        results.append(own := weights())
        optimiser = Adam(own, 0.1, weight_decay=0.1)
        for step in range(6):
            optimiser.minimise(losses(*own, step))
    torch.testing.assert_close(*results)


def test_gradients_pass_through_frozen_parameters_unrecorded():
    (first, second), fixed = weights(), torch.tensor(2.0)
    with Adam([first, fixed], 0.1).frozen():
        loss = first.sum() * second * fixed
    loss.backward()
    assert (first.grad, second.grad.item()) == (None, -2)
    assert (first.requires_grad, fixed.requires_grad) == (True, False)
