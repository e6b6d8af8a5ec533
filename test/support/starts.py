"""What each way of starting the gate must do, under `ros2 launch` and as a plain process alike.

A scenario takes a scratch folder and `command(launch_file, **launch_arguments)`, which gives a command line.
"""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress

from decision_core.storage.policy_file import shipped
from support import scenarios
from support.live import DEADLINE_S, ZERO, Probe, new_namespace, wait_for


@contextmanager
def started(folder, words):
    """In a process group of its own, as from a terminal."""
    with (folder / "output").open("w") as log:
        environment = {**os.environ, "ROS_HOME": str(folder)}
        process = subprocess.Popen(words, stdout=log, stderr=log, env=environment, start_new_session=True)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        print((folder / "output").read_text())


def press_ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)
    return process.wait(DEADLINE_S)


def ctrl_c_sends_zero_and_the_next_start_is_not_latched(folder, command):
    policy = folder / "my robot: 机器人 #1.yaml"
    policy.write_text(shipped("mobile_base.yaml").read_text().replace("speed_mps: 0.5", "speed_mps: 0.25"))
    with Probe(new_namespace()) as probe:
        run = None
        probe.drive(0.4)
        for _ in range(2):
            with started(folder, command("gate", policy=policy, namespace=probe.namespace)) as process:
                run = probe.expect_active(other_than_run=run)
                probe.expect_velocity(0.25)
                assert press_ctrl_c(process) == 0
                wait_for(lambda: probe.velocities()[-1] == ZERO, "a last zero")


def a_bad_policy_ends_the_start_with_its_file_line_and_cause(folder, command):
    policy = folder / "bad policy.yaml"
    policy.write_text("frame: base_link\nstopps: {}\n")
    with started(folder, command("gate", policy=policy, namespace=new_namespace())) as process:
        assert process.wait(DEADLINE_S) != 0
    log = (folder / "output").read_text()
    assert any(f"{policy}:2" in line and "stops" in line for line in log.splitlines())
    assert "Traceback" not in log


def a_shadow_decides_and_offers_no_output(folder, command):
    with Probe(new_namespace()) as probe, started(folder, command("shadow", namespace=probe.namespace)):
        probe.expect_active()
        probe.obstacle_m = 0.23
        probe.drive(0.3)
        probe.expect_hold("obstacle", "scan")
        assert probe.node.count_publishers("cmd_vel") == 0
        assert not probe.sent


def without_autostart_it_waits_for_a_manager_and_then_for_the_simulated_clock(folder, command):
    with Probe(new_namespace()) as probe:
        words = command("gate", namespace=probe.namespace, autostart="false", use_sim_time="true")
        with started(folder, words):
            assert probe.transition("configure")
            assert not probe.client.status().active
            assert probe.transition("activate")
            probe.expect_hold("clock_stalled", "clock")
            scenarios.only_zero_follows(probe)


ALL = [
    ctrl_c_sends_zero_and_the_next_start_is_not_latched,
    a_bad_policy_ends_the_start_with_its_file_line_and_cause,
    a_shadow_decides_and_offers_no_output,
    without_autostart_it_waits_for_a_manager_and_then_for_the_simulated_clock,
]
