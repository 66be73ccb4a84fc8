import pytest
from battle_samples import MAPS, POST

from marl_core import UsageError, make_env


@pytest.mark.parametrize("name", MAPS)
def test_the_maps_have_smacs_sizes(name):
    spec = make_env("battle", 1, {"map": name}).spec
    assert (spec.team, spec.action.n, *spec.observation.shape, *spec.shared["state"]) == MAPS[name]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ally": "marines"}, "no unit 'marines'. Did you mean 'marine'"),
        ({"enemies": []}, "'enemies' must be >= 1"),
        ({"enemies": [("post", 40, 16)]}, "no room for 1 of 'post' at"),
        ({"more": "walls = [[9, 9, 11, 20]]"}, "no room for 1 of 'marine'"),
        ({"more": "field = [30, 0, 2, 32]"}, r"must be \[left, bottom, right, top\]"),
        ({"more": "wall = []"}, "Did you mean 'walls'"),
        ({"units": POST.replace("100", "-1")}, "'health' must be > 0"),
        ({"units": "[units.post]"}, "'units.post.health' has no default"),
        ({"limit": "soon"}, "not valid TOML"),
    ],
)
def test_a_malformed_map_is_refused(battle, changes, message):
    with pytest.raises(UsageError, match=message):
        battle(**changes)
