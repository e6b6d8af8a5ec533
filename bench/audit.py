"""An audit's time against what rosbags needs to decode the same topics, and its memory over a long drive.

python bench/audit.py [BAG...]    without bags, it writes drives of 6 and 60 minutes
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from decision_core.audit.bags.run import audit_bag
from decision_core.storage.policy_data import with_settings
from decision_core.storage.policy_file import load_policy, shipped

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.bags import room_drive, write_bag

POLICY = load_policy(shipped("mobile_base.yaml"))
TOO_WIDE = with_settings(POLICY, {"base.radius_m": 0.3})
"""It drives into the wall on every lap, where the envelope costs the most."""
TYPES = get_typestore(Stores.ROS2_HUMBLE)


def decode(bag, topics):
    with AnyReader([bag], default_typestore=TYPES) as reader:
        for connection, _, data in reader.messages([c for c in reader.connections if c.topic in topics]):
            reader.deserialize(data, connection.msgtype)


def cpu_s(work):
    start_s = time.process_time()
    work()
    return time.process_time() - start_s


def compare(bag, policy=POLICY):
    """The policy subscribes to /tf, but the audit skips it where every mount is static."""
    audit = audit_bag(bag, policy)
    read = {*audit.topics.values(), *(["/clock"] if "/clock" in audit.clock else [])}
    works = lambda: audit_bag(bag, policy), lambda: decode(bag, read), lambda: decode(bag, {*read, "/tf"})
    audit_s, read_s, all_s = map(min, zip(*([cpu_s(work) for work in works] for _ in range(7)), strict=True))
    print(
        f"{bag.name}, {1 - audit.passed / audit.commands:.0%} of commands changed: "
        f"audit {audit_s:.3f} s ({audit.seconds / audit_s:.0f} x real time), "
        f"{audit_s / all_s:.2f} x decoding the policy's topics, "
        f"{audit_s / read_s:.2f} x decoding only those that the audit read"
    )


def peak_mb(bag):
    command = [sys.executable, __file__, "--peak", str(bag)]
    return float(subprocess.run(command, check=True, capture_output=True, text=True).stdout)


def main(words):
    if words[:1] == ["--peak"]:
        audit_bag(Path(words[1]), POLICY)
        status = Path("/proc/self/status").read_text()  # ru_maxrss would start from the parent's size
        print(int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6)
        return
    for word in words:
        compare(Path(word))
    for form in () if words else ("sqlite3", "mcap", "zstd_file"):
        with TemporaryDirectory() as scratch:
            bags = [write_bag(Path(scratch, f"{form}_{n}min"), room_drive(n * 60), form) for n in (6, 60)]
            compare(bags[0])
            compare(bags[0], TOO_WIDE)
            print(f"  peak memory: {peak_mb(bags[0]):.1f} MB for 6 minutes, {peak_mb(bags[1]):.1f} MB for 60")


if __name__ == "__main__":
    main(sys.argv[1:])
