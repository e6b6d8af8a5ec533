"""The shipped patrol example."""

from decision_core.effects import Dispatch
from decision_core.events import ZERO
from support.patrol import flat, layered, patrol
from support.sensing import Robot


def test_layers_waste_fewer_steps_than_a_flat_table_in_the_simulator(tmp_path):
    layers, table = (patrol(policy, 0, 400, tmp_path) for policy in (layered(), flat()))
    assert not layers.collided
    assert not table.collided
    assert layers.wasted < table.wasted / 2
    assert layers.cells > table.cells


def test_a_low_battery_ends_the_patrol_and_docks_until_it_is_charged():
    robot = Robot(layered())

    def run(share):
        robot.wait(0.5, lambda: (robot.facts(**{"battery.percent": share}), robot.look()))
        return robot.last.velocity

    assert run(0.16) == (0.35, 0, 0)
    assert run(0.14) == ZERO
    assert [dispatch.skill for dispatch in robot.of(Dispatch)] == ["dock"]
    assert robot.ask(0.05, layer="docking").velocity == (0.05, 0, 0)
    robot.wait(0.1, robot.look)
    assert run(0.5) == ZERO
    assert run(0.81) == (0.35, 0, 0)
