"""Runs the bridge."""

import argparse
from pathlib import Path

from decision_core.sim.gazebo.install import find_bindings

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gazebo", type=Path, metavar="DIR", help="a conda environment with Gazebo")
    find_bindings(parser.parse_known_args()[0].gazebo)

    from decision_core.sim.gazebo import bridge

    bridge.run()
