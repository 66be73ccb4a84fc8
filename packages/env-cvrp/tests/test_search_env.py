import marl_core


def gaps(policy):
    settings = {"env.customers": 60, "env.iterations": 20}
    return marl_core.evaluate(policy, env="cvrp-search", settings=settings, episodes=6).per_episode


def test_the_published_values_are_the_baseline_and_the_reward_is_the_lead_over_it():
    assert {episode["gap"] for episode in gaps("sisr")} == {0}
    for tuned, published in zip(gaps("sisr-tuned"), gaps("sisr"), strict=True):
        assert tuned["return"] == -tuned["gap"] == -100 * (tuned["cost"] / published["cost"] - 1)
    assert any(episode["gap"] for episode in gaps("sisr-tuned"))
