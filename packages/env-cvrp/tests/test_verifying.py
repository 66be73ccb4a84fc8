import pytest
from cvrp_samples import BEST

from marl_env_cvrp import verify_files


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("Route #1: 1 2\nRoute #2: 3", "no route serves customer 4"),
        (BEST + "Route #3: 1", "serves customer 1 more than once"),
        (BEST + "Route #3: 5 0", "numbered 1 to 4, but it has customers 5, 0"),
        ("Route #1: 1 4\nRoute #2: 3 2", "route 1 carries 11"),
        (BEST + "Cost 245.0", "states a cost of 245.0, but costs 246"),
        (BEST + "Route_3: 1", "serves customer 1 more than once"),
        (BEST + "Total cost: 9", "states a cost of 9"),
        (BEST + "Cost 245", "states a cost of 245, but costs 246"),
    ],
)
def test_verify_names_the_fault(save, text, fault):
    verdict = verify_files(save(), save(text, "x.sol"))
    assert not verdict.valid
    assert fault in verdict.faults[0]


def test_verify_counts_service_toward_the_limit_but_not_the_cost(save, clean):
    limited = save(clean + "DISTANCE : 130\nSERVICE_TIME : 3")
    verdict = verify_files(limited, save(BEST, "x.sol"))
    assert (verdict.cost, verdict.faults) == (246, ["route 2 takes 131, above the limit of 130"])


def test_verify_reproduces_every_public_cost(public):
    verdicts = [verify_files(path, path.with_suffix(".sol")) for path in public.glob("*.vrp")]
    assert len(verdicts) == 13
    for verdict in verdicts:
        assert verdict.valid
        assert verdict.cost == pytest.approx(verdict.stated_cost, abs=0.005)
        assert verdict.rounding == (
            "none" if verdict.name in ("CMT1", "CMT6", "E-n13-k4") else "nearest"
        )
