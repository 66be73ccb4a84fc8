import shutil
import struct
from pathlib import Path

import pytest
from experiment_samples import config

import marl_core
from marl_experiments import sweep, write_report

HOSTILE = "<script>document.title='x'</script><img src=//127.0.0.1:9/x>" + "W" * 200


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic"]
        yield driver.chromium.launch(executable_path=chromium, args=offline)


def opened(browser, path, width):
    page, requests = browser.new_page(viewport={"width": width, "height": 700}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.resolve().as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("script").count() == 0
    assert page.locator("#result").bounding_box()["y"] < 500
    return page


def test_a_run_ends_with_a_page_that_works_offline_at_any_width(browser, monkeypatch):
    monkeypatch.delenv("MARL_REPORT", raising=False)
    result = marl_core.run(
        config(learner={"name": "moody", "note": HOSTILE}), out="run", progress=False
    )
    episodes = marl_core.read_run("run").config["eval"]["episodes"]
    for width in (360, 1280):
        page = opened(browser, Path("run/report.html"), width)
        assert page.inner_text(".score b") == f"{result.evaluation['quality']:.4g}"
        assert page.locator("picture img").count() == 1
        assert page.locator("#result > img").count() == 1
        rows = page.locator("#baselines td:first-child").all_inner_texts()
        assert rows == ["this policy", "random"]
        at_random = marl_core.evaluate("random", like="run", episodes=episodes).metrics["quality"]
        assert page.locator("#baselines b").last.inner_text() == f"{at_random:.4g}"
        for part in ("Moods", "Two of them.", HOSTILE, "marl-core"):
            assert part in page.inner_text("main")


def test_a_sweeps_page_compares_and_lists_failures(browser):
    Path("TROUBLE").touch()
    variants = {HOSTILE: {"learner.rate": 0.0}, "good": {}, "bad": {"learner.trouble": "raise"}}
    sweep(config(sweep={"seed": [0, 1]}, variants=variants), "out")
    for width in (360, 1280):
        page = opened(browser, Path("out/report.html"), width)
        assert page.locator("#result td:first-child").all_inner_texts() == ["good", HOSTILE]
        assert page.inner_text("#left-out").count("a bad <b>mood</b>") == 2
        assert "too few seeds to tell" in page.inner_text("#result")


def test_a_stored_name_imports_nothing_unless_it_is_given_again():
    marl_core.run(config(env={"name": "imported:mine"}), out="run", progress=False)
    page = write_report("run").read_text()
    assert ("<picture>" in page, "--env imported:mine" in page) == (False, True)
    assert "<picture>" in write_report("run", env="imported:mine").read_text()


def test_a_failed_run_says_so_and_a_damaged_one_is_refused(cli, monkeypatch):
    monkeypatch.delenv("MARL_REPORT", raising=False)
    Path("TROUBLE").touch()
    with pytest.raises(RuntimeError):
        marl_core.run(config(learner={"name": "moody", "trouble": "raise"}), out="run")
    assert "This run failed" in Path("run/report.html").read_text()
    Path("run/run.json").write_text("[")
    assert cli("report", "run")[0] == 2


def test_tensorboard_gets_every_metric(monkeypatch):
    proto = pytest.importorskip("tensorboardX.proto.event_pb2")
    monkeypatch.delenv("MARL_TENSORBOARD", raising=False)
    folder = marl_core.run(config(), out="run", progress=False).folder
    data, found = b"".join(p.read_bytes() for p in sorted(folder.glob("tensorboard/*"))), {}
    while data:  # a record is a length, a checksum, an event and a checksum
        (size,) = struct.unpack("<Q", data[:8])
        event, data = proto.Event.FromString(data[12 : 12 + size]), data[16 + size :]
        found |= {(event.step, value.tag): value.simple_value for value in event.summary.value}
    lines = marl_core.read_run(folder).metrics
    expected = {(n["step"], name): n[name] for n in lines for name in n.keys() - {"step"}}
    assert found == pytest.approx(expected, rel=1e-6)
