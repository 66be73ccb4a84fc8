import numpy as np
import pytest

from marl_core import UsageError, make_env
from marl_env_wireless.similarity_files import SimilarityTable

CLEAN = "snr_db,ratio,similarity\n0,0,0.2\n0,1,0.4\n20,0,0.6\n20,1,1\n"


@pytest.fixture
def read(tmp_path):
    def table(text):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return SimilarityTable(tmp_path / "t.csv", (0.05, 1.0))

    return table


def test_it_interpolates_in_decibels_and_fades_below_its_range(read):
    snr, ratio = np.array([10, 1e9, 0.5, 0]), np.array([0.5, 0.5, 1, 1])
    assert read(CLEAN)(snr, ratio) == pytest.approx([0.55, 0.8, 0.2, 0])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", ") + ",,\n\n",
        ("Messung Köln\n\n" + CLEAN.replace("snr_db,ratio", '"SNR (dB)",Ratio')).encode("cp1252"),
        "note,similarity,ratio,snr_db\nx,1,1,20\n,0.6,0,20\n,0.4,1,0\n,.2,0,0",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(read, text):
    assert read(text).numbers.tolist() == read(CLEAN).numbers.tolist()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("snr_db", "snr", "needs a header"),
        ("20,1,1\n", "", "no row for snr_db 20 with ratio 1"),
        ("0.6", "high", "line 4: 'high' is not a number"),
        ("0.6", "nan", "line 4: 'nan' is not a number"),
        ("0.6", "60", "line 4: ratio and similarity lie in 0 to 1"),
        ("0.6", '"0.6', "line 4: its quotes"),
        ("similarity\n0,0,0.2", "similarity,\n0,0,0,2", "line 2: it has 4 values"),
        ("similarity", "similarity,spread", "line 2: it has 3 values"),
        ("0.6", "0,6", "line 4: it has 4 values"),
        ("20,1,1", "20,0,1", "line 5: snr_db 20 with ratio 0 has another value"),
        (",1,", ",0.5,", r"set env.ratio=\[0.0,0.5\]"),
    ],
)
def test_a_malformed_table_is_refused(read, old, new, message):
    with pytest.raises(UsageError, match=message):
        read(CLEAN.replace(old, new))


def test_the_environment_uses_it_and_notices_a_change(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("snr_db,ratio,similarity\n-99,0,.5\n-99,1,.5\n0,0,.5\n0,1,.5")
    values = {"variant": "standard", "similarity_table": str(path)}
    env = make_env("wireless", 1, values)
    env.reset({0: 0})
    assert env.step(np.ones((2, 3), np.float32)).signals["qoe"][0] == pytest.approx(0.35)
    path.write_text(CLEAN)
    with pytest.raises(UsageError, match="has changed"):
        make_env("wireless", 1, values).restore(env.state())
