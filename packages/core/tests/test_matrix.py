import json

import marl_core

SOLO = """
    from core_samples import Reinforce
    from marl_core import Needs
    class Solo(Reinforce):
        needs = Needs(actions="continuous", team="single")
        adapter = "joint"
    class Lost(Solo):
        adapter = "absent"
    class Bare(Solo):
        needs, defaults = Needs(batches="transitions"), {}
    @hookimpl
    def marl_components():
        learners = [Component("learner", c.__name__.lower(), c, "") for c in (Solo, Lost, Bare)]
        return [*learners, Component("env", "ruin", "absent:X", "")]
"""


def test_a_pair_fits_directly_through_an_adapter_or_not_at_all(install, samples, cli):
    install("solo_plugin", SOLO)

    def solo(*settings):
        pairs = json.loads(
            cli("matrix", "--env", "toy", "--json", *(f"--set=env.{s}" for s in settings))[1]
        )
        (pair,) = (pair for pair in pairs if pair["learner"] == "solo")
        return pair["fits"], pair["wrapper"], pair["reason"]

    assert solo() == (True, None, "")
    assert solo("agents=2") == (True, "joint", "")
    assert solo("splitting=true") == (False, None, "it needs a single agent, but there are many")
    shown = cli("matrix")[1]
    assert "'ruin' can't be built" in shown
    assert "'bare' needs a buffer" in shown
    assert cli("matrix", "--env", "ruin")[0] == cli("matrix", "--set", "env.agents=2")[0] == 2

    folder = marl_core.run(env="toy", learner="solo", settings={"env.agents": 2}, steps=20).folder
    assert marl_core.read_run(folder).config["wrappers"] == [{"name": "joint"}]
    assert marl_core.resume(folder, steps=30).step == 30
