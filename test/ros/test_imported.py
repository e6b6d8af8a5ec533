"""A gate in its own process, on the policy that `decision-gate import` printed."""

import subprocess

import pytest
from std_msgs.msg import Bool

from support.live import COMMAND, running

pytestmark = pytest.mark.ros
PARAMETERS = """\
twist_mux:
  ros__parameters:
    use_stamped: true
    topics:
      nav: {topic: nav_vel, timeout: 0.5, priority: 10}
      joy: {topic: joy_vel, timeout: 0.5, priority: 100}
    locks:
      pause: {topic: pause, timeout: 0.0, priority: 50}
collision_monitor:
  ros__parameters:
    base_frame_id: base_link
    cmd_vel_in_topic: cmd_vel_out
    cmd_vel_out_topic: cmd_vel
    polygons: [Stop, Slow]
    Stop: {type: circle, radius: 0.4, action_type: stop}
    Slow: {type: circle, radius: 1.0, action_type: slowdown, slowdown_ratio: 0.25}
    observation_sources: [scan]
    scan: {topic: scan}
"""


def test_priorities_locks_and_zones_act_on_the_real_topics(tmp_path):
    (source := tmp_path / "params.yaml").write_text(PARAMETERS)
    printed = subprocess.run([*COMMAND, "import", source], capture_output=True, check=True).stdout
    (policy := tmp_path / "imported.yaml").write_bytes(printed)
    with running(tmp_path, policy) as (_, probe):
        probe.drive(0.8, topic="nav_vel")
        probe.expect_velocity(0.8)
        probe.obstacle_m = 0.9
        probe.expect_velocity(0.2)
        probe.publish("pause", Bool(data=True))
        probe.expect_hold("locked", "pause")
        probe.drive(0.4, topic="joy_vel")
        probe.expect_velocity(0.1)
        probe.obstacle_m = 0.3
        probe.expect_hold("guard_zone", "Stop")
        probe.expect_velocity(0.0)
