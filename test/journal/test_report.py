"""The report, in a real browser."""

import pytest

from decision_core.cli.main import main
from decision_core.storage.journal.folders import parts_of
from support import errand
from support.bags import room_drive, write_bag
from support.browser import opened
from support.harness import Harness
from support.journals import grasp, policy, record, record_roaming

HOSTILE = '</script><img src=x onerror="document.title=1"><!-- {{7*7}} 地板 wet'
_PIXELS = """(id, colour = [204, 51, 64]) => {
  const canvas = document.getElementById(id);
  const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((_, i) => i % 4 === 0 && colour.every((value, k) => data[i + k] === value)).length;
}"""


def test_the_page_draws_chooses_searches_and_keeps_text_as_text(tmp_path):
    gate = Harness(policy())
    gate.facts(battery=80.0)
    gate.see("floor", "dry")
    gate.propose(grasp("cup"), request="first")
    gate.wait(1)
    gate.see("floor", HOSTILE)
    gate.wait(20)
    gate.see("floor", HOSTILE)
    gate.propose(grasp(HOSTILE), request="second")
    walk = errand.Errand(errand.Robot(), {})
    walk.deliver()
    walk.run()
    cut = record(gate, tmp_path / "b")
    parts_of(cut)[0].write_bytes(parts_of(cut)[0].read_bytes()[:-9])
    runs = [record_roaming(tmp_path / "a", 20), cut, record(walk.gate, tmp_path / "c")]
    file = tmp_path / "new folder" / "page.html"
    assert main(["report", *map(str, runs), "-o", str(file)]) == 0

    with opened(file) as page:
        assert "replayed and verified" in page.inner_text("#about")
        assert page.locator(".tile", has_text="stops").inner_text().split() == ["2", "stops"]
        assert page.evaluate(_PIXELS, "top") > 30
        assert page.evaluate(_PIXELS, "path") > 20
        assert "obstacle scan: a point at" in page.inner_text("#moment")
        page.click("#next")
        assert "(2 of 2)" in page.inner_text("#chosen")
        box = page.locator("#velocity").bounding_box()
        page.mouse.click(box["x"] + 96 + (box["width"] - 108) * 6.7 / 20, box["y"] + 40)
        assert "(1 of 2)" in page.inner_text("#chosen")
        page.drag_and_drop(
            "#velocity", "#velocity", source_position={"x": 200, "y": 40}, target_position={"x": 600, "y": 40}
        )
        assert page.is_enabled("#whole")

        page.select_option("#story", "1")
        assert "Incomplete" in page.inner_text("#notes")
        assert "verified" not in page.inner_text("#about")
        page.fill("#search", "SECOND 地板")
        assert page.locator("tr.pick").count() == 1
        page.click("tr.pick")
        assert f"Sends: Grasp the {HOSTILE}" in page.inner_text(".detail")
        assert page.locator(".waterfall > span").all_inner_texts()[:2] == ["S0", "S1"]
        assert page.locator("img").count() == 0

        page.fill("#search", "")
        page.select_option("#story", "2")
        page.click("tr.pick:has-text('not battery_low')")
        page.click(".detail button >> nth=1")
        assert "outcome: failed" in page.inner_text(".detail")


def test_an_ordinary_bag_is_audited_for_its_page(tmp_path):
    write_bag(tmp_path / "drive", room_drive(3))
    assert main(["report", str(tmp_path / "drive"), "-o", str(tmp_path / "page.html")]) == 0
    assert "velocities passed" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("command", ["overwrite", "policy"])
def test_a_request_that_would_mislead_or_destroy_is_refused(tmp_path, command):
    (part,) = parts_of(record_roaming(tmp_path, 0.1))
    before = part.read_bytes()
    words = ["-o", str(part)] if command == "overwrite" else ["--policy", "other.yaml"]
    assert main(["report", str(part), *words]) == 2
    assert part.read_bytes() == before
