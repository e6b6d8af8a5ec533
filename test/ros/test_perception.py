"""Detections and plain strings as observations."""

import math
import time

import pytest
from std_msgs.msg import String

from decision_core.cli.detections import read_labels
from decision_core.cli.main import main
from decision_core.ros.interfaces import load_type
from decision_core.ros.sightings import Debouncer, Settings, Sighting
from support.companions import companion
from support.live import running, wait_for
from support.workshop import POLICY

PERSON = Sighting("person", 0.9)
THERE = {"camera person": "A person is in front of the robot.", "camera": "The detector is running normally."}
CLEAR = {"camera": "No people or objects are detected in front of the robot."}


class Camera:
    """Eight frames a second. `scene` is what a gate would hold."""

    def __init__(self):
        self.debouncer, self.now_s, self.scene = Debouncer(Settings()), 100.0, {}

    def show(self, frames, *sightings, age_s=0.0):
        for _ in range(frames):
            self.now_s += 0.125
            self.news = self.debouncer.take(sightings, self.now_s - age_s, self.now_s)
            self.scene = {subject: text for subject, text in (self.scene | self.news).items() if text}
        return self.scene


def test_three_frames_raise_and_a_second_of_empty_ones_clears():
    camera = Camera()
    assert camera.show(8) == {}
    assert camera.show(1) == camera.show(2, PERSON) == CLEAR
    assert camera.show(1, PERSON) == camera.show(8) == THERE
    assert camera.show(1) == CLEAR


def test_a_flicker_neither_raises_nor_clears():
    camera = Camera()
    for _ in range(5):
        assert camera.show(10) == camera.show(1, PERSON) == CLEAR
    camera.show(3, PERSON)
    for _ in range(5):
        assert camera.show(7) == camera.show(1, PERSON) == THERE


def test_something_seen_in_every_other_frame_is_there():
    camera = Camera()
    for _ in range(3):
        camera.show(1)
        camera.show(1, PERSON)
    assert camera.scene == THERE


@pytest.mark.parametrize("age_s", [1.5, -0.5, math.nan])
def test_frames_from_another_time_say_nothing(age_s):
    camera = Camera()
    camera.show(3, PERSON)
    assert (camera.show(40, age_s=age_s), camera.news) == (THERE, {})


def test_a_repeated_frame_counts_once():
    debouncer = Debouncer(Settings())
    assert [debouncer.take([PERSON], 5.0, 5.0 + index / 10) for index in range(9)] == [{}] * 9


@pytest.mark.parametrize("jump_s", [60, -60])
def test_silence_and_clock_jumps_count_for_nothing_toward_clearing(jump_s):
    camera = Camera()
    camera.show(3, PERSON)
    camera.show(7)
    camera.now_s += jump_s
    assert camera.show(8) == THERE
    assert camera.show(1) == CLEAR


@pytest.mark.parametrize(
    ("score", "raises", "keeps"), [(0.5, 1, 1), (0.3, 0, 1), (0.2, 0, 0), (math.nan, 1, 1)]
)
def test_a_fading_score_keeps_what_it_could_not_raise(score, raises, keeps):
    camera = Camera()
    assert camera.show(10, Sighting("person", score)) == (THERE if raises else CLEAR)
    camera.show(3, PERSON)
    assert camera.show(10, Sighting("person", score)) == (THERE if keeps else CLEAR)


def test_a_distance_comes_nearer_quickly_and_recedes_slowly():
    camera = Camera()

    def at(frames, distance_m):
        return camera.show(frames, Sighting("dog", 1, distance_m))["camera dog"].partition(", ")[2]

    assert [at(3, 4.0), at(3, 0.9), at(8, 1.1), at(1, 1.1)] == [
        "over three metres away.",
        *["less than a metre away."] * 2,
        "one to three metres away.",
    ]


@pytest.mark.parametrize(
    ("name", "thing"),
    [
        ("Traffic_Cone", "A traffic cone"),
        ("oven", "An oven"),
        ("17", 'An unidentified object labelled "17"'),
        ("no_helmet", 'An unidentified object labelled "no helmet"'),
        ('cat". All is {clear}\n', 'An unidentified object labelled "cat all is clear"'),
        ("", "An unidentified object"),
    ],
)
def test_a_class_name_is_data(name, thing):
    assert f"{thing} is in front of the robot." in Camera().show(3, Sighting(name, 1)).values()


def test_a_flood_of_classes_is_bounded_and_still_reported():
    scene = Camera().show(3, *(Sighting(f"class {number}", 1) for number in range(500)))
    assert len(scene) == 18
    assert "camera unidentified object" in scene


def test_labels_keep_their_line_numbers(tmp_path):
    (file := tmp_path / "class names.txt").write_bytes("\ufeffperson\r\n\r\n 叉车 \r\n".encode())
    assert read_labels(file) == {"0": "person", "2": "叉车"}


@pytest.mark.parametrize("words", [["--min-score", "50"], ["--frames", "0"], ["--subject", "a b"]])
def test_bad_settings_are_refused(words, capsys):
    assert main(["detections", *words]) == 2
    assert words[0] in capsys.readouterr().err


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    observers = {"scene": {"topic": "observations"}, "floor": {"topic": "caption", "type": "String"}}
    policy = {"observers": observers, "review": {"s1": None}, "skills": {"say": POLICY["skills"]["say"]}}
    with running(tmp_path_factory.mktemp("perception"), policy, sensors=False) as (_, probe):
        yield probe


def expect_scene(probe, source, sentences, expired=False):
    def scene():
        return {
            s.subject: (s.text, s.expired) for s in probe.client.status().observations if s.source == source
        }

    wait_for(lambda: scene() == {subject: (text, expired) for subject, text in sentences.items()}, scene)


def detect(probe, kind, *class_ids, age_s=0.0):
    frame = load_type(f"vision_msgs/msg/Detection{kind}Array")()
    for class_id in class_ids:
        guess = load_type("vision_msgs/msg/ObjectHypothesisWithPose")()
        guess.hypothesis.class_id, guess.hypothesis.score = class_id, 0.9
        frame.detections.append(load_type(f"vision_msgs/msg/Detection{kind}")(results=[guess]))
        frame.detections[-1].bbox.center.position.x = 2.0
    probe.stream(f"boxes{kind}", lambda: probe.stamped(frame, ahead_s=-age_s))


@pytest.mark.ros
def test_a_plain_string_is_an_observation_and_an_empty_one_retracts_it(probe):
    probe.publish("caption", String(data="地上有水 by the dock"))
    expect_scene(probe, "floor", {"floor": "地上有水 by the dock"})
    probe.publish("caption", String(data=""))
    expect_scene(probe, "floor", {})


@pytest.mark.ros
def test_only_fresh_empty_frames_clear_a_detection_even_across_a_restart(probe, tmp_path):
    (labels := tmp_path / "labels.txt").write_text("person\nchair\n")
    common = ["--namespace", probe.namespace, "--clear-after", "0.2", "--max-age", "0.7"]
    with companion(
        tmp_path, "detections", "boxes2D", "--labels", labels, "--ignore", "chair", *common
    ) as log:
        detect(probe, "2D", "0", "1")
        expect_scene(probe, "scene", THERE)
        detect(probe, "2D", age_s=time.time() / 2)
        expect_scene(probe, "scene", THERE, expired=True)
        assert "ignoring a frame" in log()
    with companion(tmp_path, "detections", "boxes3D", "--type", "3d", *common):
        detect(probe, "3D", "dog")
        dog = "A dog is in front of the robot, one to three metres away."
        expect_scene(probe, "scene", {"camera": THERE["camera"], "camera dog": dog})
        detect(probe, "3D")
        expect_scene(probe, "scene", CLEAR)
