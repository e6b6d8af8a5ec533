"""Every form of recording gives the same audit, and a broken one says what is wrong with it."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from mcap.writer import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from decision_core.audit.bags.run import Options
from decision_core.reasons import BadInput
from support.bags import FORMS, START_S, audit, counts, drive, write_bag
from support.sensing import TYPES, header, msg, to_bytes

DRIVE = (20, 10, 10)
BUMPER = {
    "base.sources.bumper": {"kind": "bumper", "topic": "bump", "type": "bot/msg/Bump", "field": "front"}
}


def storage_file(bag):
    return next(file for file in bag.iterdir() if file.name != "metadata.yaml")


def forget_definitions(bag):
    with closing(sqlite3.connect(storage_file(bag))) as db:
        db.execute("DROP TABLE message_definitions")


@pytest.mark.jazzy
@pytest.mark.parametrize("form", [*FORMS, "ros1"])
def test_each_format_gives_the_same_result(tmp_path, form):
    result = audit(write_bag(tmp_path / "bag", drive(), form))
    assert (result.commands, counts(result), result.complete) == (40, DRIVE, True)
    assert result.reasons == {"speed_limit max_speed_mps": 10, "obstacle scan": 10}
    assert result.seconds_stopped == pytest.approx(1.0, abs=0.01)
    assert result.causes["obstacle scan"].first_s == pytest.approx(2.0, abs=0.01)


@pytest.mark.parametrize("form", FORMS)
def test_metadata_is_not_needed(tmp_path, form):
    bag = write_bag(tmp_path / "bag", drive(), form)
    assert counts(audit(bag / "metadata.yaml")) == counts(audit(storage_file(bag))) == DRIVE
    (bag / "metadata.yaml").write_text("rosbag2_bagfile_information: [")
    assert counts(audit(bag)) == DRIVE
    (bag / "metadata.yaml").unlink()
    assert counts(audit(bag)) == DRIVE


def split(tmp_path, form):
    records, folder = list(drive()), tmp_path / "split"
    folder.mkdir()
    for number in range(12):
        file = storage_file(
            write_bag(tmp_path / str(number), records[number * 11 :][:11] or records[:1], form)
        )
        file.rename(folder / f"drive_{number}{''.join(file.suffixes)}")
    return folder


@pytest.mark.parametrize("form", ["sqlite3", "mcap", "zstd_file"])
def test_splits_are_read_in_the_order_of_their_numbers(tmp_path, form):
    result = audit(split(tmp_path, form))
    assert (counts(result), result.seconds) == (DRIVE, pytest.approx(3.9, abs=0.01))


@pytest.mark.parametrize("loss", ["missing", "garbled"])
def test_a_lost_split_makes_the_result_incomplete(tmp_path, loss):
    folder = split(tmp_path, "sqlite3")
    names = [file.name for file in folder.iterdir()]
    (folder / "metadata.yaml").write_text(f"rosbag2_bagfile_information: {{relative_file_paths: {names}}}")
    (folder / "drive_1.db3").unlink() if loss == "missing" else (folder / "drive_1.db3").write_text("junk")
    result = audit(folder)
    assert (result.commands, result.complete) == (36, False)
    assert result.notes[0].startswith("drive_1")


def test_an_mcap_that_was_cut_is_audited_as_far_as_it_goes(tmp_path):
    file, channels = tmp_path / "cut.mcap", {}
    with file.open("wb") as stream:
        writer = Writer(stream, chunk_size=4_000)
        writer.start("ros2")
        for time_s, topic, message in drive():
            if topic not in channels:
                schema = writer.register_schema(message.__msgtype__, "ros2msg", b"")
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            writer.add_message(channels[topic], round(time_s * 1e9), to_bytes(message), 0)
        writer.finish()
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    result = audit(file)
    assert (10 < result.commands < 40, result.complete) == (True, False)


def test_a_database_that_was_cut_is_audited_as_far_as_it_goes(tmp_path):
    file = storage_file(write_bag(tmp_path / "bag", drive()))
    file.write_bytes(file.read_bytes()[:-16_384])
    result = audit(file)
    assert (10 < result.commands < 40, result.complete) == (True, False)


def test_messages_that_a_killed_recorder_left_in_the_log_count(tmp_path):
    file, killed = storage_file(write_bag(tmp_path / "bag", drive())), tmp_path / "killed"
    with closing(sqlite3.connect(file, isolation_level=None)) as db:
        db.executescript("CREATE TABLE kept AS SELECT * FROM messages; DELETE FROM messages")
        db.executescript("PRAGMA journal_mode = WAL; INSERT INTO messages SELECT * FROM kept")
        shutil.copytree(file.parent, killed, ignore=shutil.ignore_patterns("*-shm"))
    before = {each: each.read_bytes() for each in killed.iterdir()}
    assert counts(audit(killed)) == DRIVE
    assert {each: each.read_bytes() for each in killed.iterdir()} == before


@pytest.mark.parametrize("form", ["sqlite3", "zstd_file", "mcap"])
def test_a_read_only_folder_with_an_odd_name_is_left_as_it_is(tmp_path, form):
    bag = write_bag(tmp_path / "bag", drive(), form).rename(tmp_path / "走廊 #1 100%?")
    before = {each: each.stat().st_mtime_ns for each in (tmp_path, *tmp_path.rglob("*"))}
    bag.chmod(0o555)
    assert counts(audit(bag)) == DRIVE
    assert {each: each.stat().st_mtime_ns for each in (tmp_path, *tmp_path.rglob("*"))} == before
    bag.chmod(0o755)


def bumping(tmp_path):
    types = get_typestore(Stores.ROS2_JAZZY)
    types.register(get_types_from_msg("int8 side\nbool front", "bot/msg/Bump"))
    bumps = [(START_S + n / 10, "/bump", types.types["bot/msg/Bump"](1, n >= 35)) for n in range(40)]
    return write_bag(tmp_path / "bag", sorted([*drive(), *bumps], key=lambda each: each[0]), types=types)


def test_a_custom_type_needs_its_definition_only_if_the_policy_reads_it(tmp_path):
    bag = bumping(tmp_path)
    assert audit(bag, BUMPER).reasons["contact bumper"] == 5
    forget_definitions(bag)
    assert counts(audit(bag)) == DRIVE
    with pytest.raises(BadInput, match=r"does not define bot/msg/Bump; put bot/msg/Bump\.msg"):
        audit(bag, BUMPER)
    (tmp_path / "bot/msg").mkdir(parents=True)
    (tmp_path / "bot/msg/Bump.msg").write_text("int8 side\r\nbool front\r\n", encoding="utf-8-sig")
    assert audit(bag, BUMPER, Options(types=(tmp_path,))).reasons["contact bumper"] == 5


@pytest.mark.parametrize("store", [Stores.ROS2_HUMBLE, Stores.ROS2_JAZZY])
def test_a_range_of_either_layout_is_read_without_a_definition(tmp_path, store):
    types = get_typestore(store)
    kind = types.types["sensor_msgs/msg/Range"]
    more = [0.0] * ("variance" in kind.__dataclass_fields__)
    ranges = [
        (
            START_S + n / 10,
            "/sonar",
            kind(header(START_S + n / 10), 0, 0.3, 0.02, 4.0, 3 - 2.76 * (n >= 36), *more),
        )
        for n in range(40)
    ]
    bag = write_bag(tmp_path / "bag", sorted([*drive(), *ranges], key=lambda each: each[0]), types=types)
    forget_definitions(bag)
    assert (
        audit(bag, {"base.sources.sonar": {"kind": "range", "topic": "sonar"}}).reasons["obstacle sonar"] == 4
    )


def test_a_garbled_message_is_a_fault_and_not_a_crash(tmp_path):
    records = [
        (t, topic, (m.__msgtype__, b"\0\1\0\0x") if topic == "/scan" else m) for t, topic, m in drive()
    ]
    assert audit(write_bag(tmp_path / "bag", records)).reasons == {"invalid_data scan": 40}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mcap", b"", "it is empty"),
        ("a.db3", b"hello, this is no database", "it is no MCAP, sqlite3 or ROS 1 bag"),
        ("a.mcap", b"\x89MCAP0\r\n\x01" + b"\xff" * 30, "cannot be read"),
        ("a.db3", b"SQLite format 3\0" + b"\xff" * 300, "cannot be read"),
        ("a.bag", b"#ROSBAG V2.0\n", "cannot be read"),
        ("a.mcap.zstd", b"\x28\xb5\x2f\xfdjunk" * 9, "cannot be read"),
    ],
)
def test_a_file_that_is_no_bag_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInput, match=f"{name}: .*{cause}"):
        audit(tmp_path / name)


def test_a_path_with_nothing_to_audit_says_why(tmp_path):
    write_bag(tmp_path / "chat", [(START_S, "/chatter", msg("std_msgs/String", "hi"))], types=TYPES)
    write_bag(tmp_path / "empty", [])
    causes = {
        "chat": "nothing to audit: no Twist or TwistStamped commands among /chatter",
        "empty": "nothing to audit: it has no messages",
        "absent": "no such file or folder",
        ".": "name the bags in it: chat, empty",
    }
    for name, cause in causes.items():
        with pytest.raises(BadInput, match=cause):
            audit(tmp_path / name)
