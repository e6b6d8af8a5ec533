"""The velocity lane of the default policy, with the node in its own process."""

import signal
import time

import psutil
import pytest
from decision_gate.msg import Observation
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Bool

from decision_core.cli.main import main
from support import scenarios
from support.live import ZERO, Probe, running, wait_for

pytestmark = pytest.mark.ros


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with running(tmp_path_factory.mktemp("velocity")) as both:
        yield both


@pytest.fixture
def probe(live):
    scenarios.settle(live[1])
    return live[1]


@pytest.mark.parametrize(
    "scenario", [*(pytest.param(each, marks=pytest.mark.jazzy) for each in scenarios.CORE), *scenarios.MORE]
)
def test_scenario(probe, scenario):
    scenario(probe)


def test_a_fault_repeated_a_thousand_times_is_logged_a_few(live, probe):
    before = live[0].log.count("\n")
    probe.stream("cmd_vel_nav", None)
    since = len(probe.sent)

    def flicker():
        for count in range(50):
            probe.publish("cmd_vel_nav", probe.twist(float("nan") if count % 2 else 0.1))
            time.sleep(0.0003)  # the gate keeps only the latest command

    wait_for(lambda: probe.velocities(since).count(ZERO) >= 1000, "a thousand faults", each=flicker)
    probe.drive(float("nan"))
    probe.expect_hold("invalid_command", "nav")
    assert live[0].log.count("\n") - before < 20


def test_a_best_effort_stop_is_heard(probe):
    publisher = probe.node.create_publisher(Bool, "estop", qos_profile_sensor_data)
    wait_for(lambda: probe.client.status().latched, each=lambda: publisher.publish(Bool(data=True)))
    scenarios.only_zero_follows(probe)
    wait_for(lambda: probe.client.reset().ok, each=lambda: publisher.publish(Bool(data=False)))
    probe.node.destroy_publisher(publisher)


def test_diagnostics_name_the_topic_and_both_sides_of_a_mismatch(probe):
    with Probe(probe.namespace, sensors=False, output=Twist) as other:
        other.publisher("cmd_vel_teleop", Twist)
        other.publisher("observations", Observation, qos_profile_sensor_data)
        name, ns = other.node.get_fully_qualified_name(), probe.namespace
        entry = probe.expect_diagnostic(
            "wiring",
            f"{ns}/cmd_vel_teleop: {name} publishes geometry_msgs/msg/Twist, "
            "but the gate reads geometry_msgs/msg/TwistStamped",
            f"{ns}/cmd_vel: {name} reads geometry_msgs/msg/Twist, but",
            f"{name} offers QoS best_effort, volatile, but the gate needs reliable, volatile",
        )
        assert entry.level == entry.ERROR
    wait_for(lambda: probe.diagnostic("wiring").message == "ok", lambda: probe.diagnostic("wiring"))


def test_a_rival_that_appears_later_is_named(probe):
    rival = probe.node.create_publisher(TwistStamped, "cmd_vel", 1)
    probe.expect_diagnostic("wiring", f"{probe.node.get_fully_qualified_name()} publishes here too")
    probe.node.destroy_publisher(rival)


def test_a_frozen_gate_releases_no_old_command(live, probe):
    probe.stream("cmd_vel_nav", None)
    unstamped = TwistStamped(twist=probe.twist(0.44, stamped=False))
    live[0].process.send_signal(signal.SIGSTOP)
    try:
        wait_for(lambda: psutil.Process(live[0].process.pid).status() == "stopped")
        probe.publish("cmd_vel_nav", unstamped)
        frozen_s = probe.now_s()
        wait_for(lambda: probe.now_s() > frozen_s + 0.8)
    finally:
        live[0].process.send_signal(signal.SIGCONT)
    wait_for(lambda: probe.client.heartbeat().stamp.sec > frozen_s + 1 and not probe.holds())
    probe.drive(0.2)
    probe.expect_velocity(0.2)
    assert (0.44, 0.0) not in probe.velocities()


@pytest.mark.jazzy
def test_the_operator_stops_and_resets_from_the_command_line(probe, capsys):
    where = ["--namespace", probe.namespace, "--timeout", "40"]
    assert main(["stop", *where]) == 0
    probe.expect_hold("stop_latched", "operator")
    scenarios.only_zero_follows(probe)
    assert main(["reset", *where]) == 0
    probe.expect_velocity(0.01)
    assert capsys.readouterr().out == "the stop is latched\nthe stop is released\n"


@pytest.mark.parametrize(("namespace", "cause"), [("nobody", "no gate answered"), ("not valid", "namespace")])
def test_without_a_gate_a_command_fails_in_one_line(capsys, namespace, cause):
    assert main(["stop", "--namespace", namespace, "--timeout", "0.1"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
