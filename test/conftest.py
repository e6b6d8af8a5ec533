"""Keeps every test away from real robots, from other test runs and from the user's own ROS_HOME."""

import fcntl
import importlib.util
import os
import tempfile
import uuid
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# Above 101, DDS ports collide with Linux's ephemeral ones. Robots and the demo use the low ids.
DOMAIN_IDS = range(40, 102)
OTHER_DISCOVERY_SETTINGS = (
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "ROS_DISCOVERY_SERVER",
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
)


def claim_domain_id():
    """The lock lasts as long as this process, so no other worker or run gets the same id."""
    for domain_id in DOMAIN_IDS:
        path = Path(tempfile.gettempdir()) / f"decision_gate-{os.getuid()}-domain-{domain_id}.lock"
        descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
        else:
            return domain_id
    raise pytest.UsageError("every test domain id is taken by other test runs")


def pytest_configure():
    for name in OTHER_DISCOVERY_SETTINGS:
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(claim_domain_id())


def pytest_runtest_setup(item):
    if item.get_closest_marker("ros") and not importlib.util.find_spec("decision_gate"):
        pytest.fail("the interfaces are not built: run `make setup-test`", pytrace=False)


@pytest.fixture(scope="session", autouse=True)
def session_ros_home(tmp_path_factory):
    """The ROS_HOME of fixtures that outlive one test."""
    home = tmp_path_factory.mktemp("ros_home")
    os.environ["ROS_HOME"] = str(home)
    return home


@pytest.fixture(autouse=True)
def ros_home(session_ros_home, monkeypatch):
    """One per test, or a node killed in one test would start the next with its stop latched."""
    home = session_ros_home / uuid.uuid4().hex[:8]
    home.mkdir()
    monkeypatch.setenv("ROS_HOME", str(home))
    return home


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the recordings and cases in ../shared/data are not beside the checkout")
    return SHARED_DATA
