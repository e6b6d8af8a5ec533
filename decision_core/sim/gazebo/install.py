"""Where Gazebo is, and how it is kept to this machine. Launch files import this: standard library only."""

import os
import secrets
import sys
import sysconfig
from pathlib import Path

WORLD = Path(__file__).with_name("room.sdf")
WINDOWED = ("gz", "sim")
SERVER = (*WINDOWED, "-s", "--headless-rendering")


def isolation() -> dict[str, str]:
    """Variables for the server and each of its clients, so that they find each other and nobody else."""
    return {"GZ_IP": "127.0.0.1", "GZ_PARTITION": f"decision_gate_{secrets.token_hex(4)}"}


def activation(prefix: Path | None) -> dict[str, str]:
    """What the server needs of a conda environment's activation. Without a prefix, Gazebo is on PATH."""
    if prefix is None:
        return {}
    return {
        "PATH": os.pathsep.join([str(prefix / "bin"), *os.get_exec_path()]),
        "LD_LIBRARY_PATH": "",  # ROS has other builds of some of the same libraries
        "OGRE2_RESOURCE_PATH": str(prefix / "lib" / "OGRE-Next"),
    }


def find_bindings(prefix: Path | None) -> None:
    """Call it before importing rclpy: the bindings need conda's newer C++ library to be loaded first."""
    if prefix:
        sys.path.insert(0, str(prefix / "lib" / f"python{sysconfig.get_python_version()}" / "site-packages"))
    try:
        import gz.transport14  # noqa: F401
    except ImportError as error:
        raise SystemExit(
            f"{prefix or 'gz'}: no Gazebo for Python {sysconfig.get_python_version()} ({error}): "
            "see docs/simulation.md"
        ) from None
