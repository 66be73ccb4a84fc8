from typing import Any, Literal

import attrs
import pytest

from marl_core import UsageError, setting
from marl_core.plugins.settings import unstructure
from marl_core.toolkit import overridden, parse_overrides, read_toml, structure


@attrs.frozen
class Sample:
    count: int = setting(1, "", attrs.validators.ge(1))
    rate: float = 0.5
    flag: bool = False
    label: str = ""
    mode: Literal["a", "b"] = "a"
    sizes: tuple[int, ...] = (1,)
    names: tuple[str, ...] = ()
    limit: int | None = setting(None, "", attrs.validators.ge(1))
    extra: dict[str, Any] = setting({}, "")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"cont": 1}, "no setting 'sample.cont'. Did you mean 'count'"),
        ({"count": 2.7}, "'sample.count' must be a whole number, not 2.7"),
        ({"count": "3"}, "whole number"),
        ({"count": True}, "whole number"),
        ({"count": 0}, "'count' must be >= 1"),
        ({"rate": float("nan")}, "finite number"),
        ({"rate": "0,5"}, "finite number"),
        ({"flag": "false"}, "true or false"),
        ({"flag": 0}, "true or false"),
        ({"label": 3}, "must be text"),
        ({"mode": "c"}, "one of 'a', 'b'"),
        ({"sizes": 3}, "a list, each a whole number"),
        ({"sizes": [1.5]}, "a list, each a whole number"),
        ({"names": "abc"}, "a list, each text"),
        ({"limit": 1.5}, "whole number"),
        ({"extra": [["a", 1]]}, "a table"),
    ],
)
def test_bad_values_are_refused(values, message):
    with pytest.raises(UsageError, match=message):
        structure(Sample, values, "sample")


def test_good_values_round_trip():
    sample = structure(Sample, {"count": 1e6, "rate": 2, "sizes": [3, 4], "extra": {"a": [1]}}, "")
    assert sample == Sample(count=1_000_000, rate=2.0, sizes=(3, 4), extra={"a": [1]})
    assert (type(sample.count), type(sample.rate)) == (int, float)
    assert "limit" not in unstructure(sample)
    assert structure(Sample, unstructure(sample), "") == sample


def test_overrides_are_toml_or_text():
    given = [
        "a=.001",
        "b = [1, 2]",
        "c=gym:X-v0",
        "d=false",
        "e=False",
        'f="1"',
        "g=x=y",
        "h=1\nz=2",
    ]
    expected = {"a": 0.001, "b": [1, 2], "c": "gym:X-v0", "d": False, "e": False, "f": "1"}
    assert parse_overrides(given) == expected | {"g": "x=y", "h": "1\nz=2"}


def test_an_override_finds_a_shaper_by_name():
    layer = {"shapers": [{"name": "a"}, {"name": "b"}]}
    assert overridden(layer, {"shapers.b.x": 2})["shapers"] == [
        {"name": "a"},
        {"name": "b", "x": 2},
    ]
    assert layer["shapers"][1] == {"name": "b"}
    with pytest.raises(UsageError, match="can't be set"):
        overridden(layer, {"shapers.c.x": 2})


def test_a_file_saved_on_windows_reads_like_any_other(tmp_path):
    path = tmp_path / "run.toml"
    path.write_bytes('\ufeffsteps = 5\r\n[env]\r\nname = "é"\r\n'.encode())
    assert read_toml(path) == {"steps": 5, "env": {"name": "é"}}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("a = 1".encode("utf-16"), "not UTF-8"),
        (b"a = 1\nb =", "not valid TOML"),
        (b"#" * 1_000_001, "limit is 1 MB"),
    ],
    ids=["utf-16", "syntax", "size"],
)
def test_a_bad_file_names_its_fault(tmp_path, data, message):
    (tmp_path / "run.toml").write_bytes(data)
    with pytest.raises(UsageError, match=message):
        read_toml(tmp_path / "run.toml")
