"""Builds the wheel: the Python package, the generated ROS interfaces, the policies and the launch files."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from setuptools import Distribution, find_packages, setup
from setuptools.command.install import install

ROOT = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT / "tools"))

import interfaces  # noqa: E402

# A second ROS from wheels would shadow the machine's own, whose libraries the robot's other nodes use.
HAS_OWN_ROS = bool(os.environ.get("ROS_DISTRO")) or any(Path("/opt/ros").glob("*/setup.sh"))


def requirements(*groups: str) -> list[str]:
    lines = (
        line for group in groups for line in (ROOT / f"requirements/{group}.txt").read_text().splitlines()
    )
    return [line for line in lines if line and not line.startswith("#")]


def copy(source: Path, destination: Path) -> None:
    ignore = shutil.ignore_patterns("__pycache__", "*.egg-info", "*.c")
    shutil.copytree(source, destination, ignore=ignore, dirs_exist_ok=True)


class InstallWithInterfaces(install):
    def run(self) -> None:
        if HAS_OWN_ROS and not os.environ.get("ROS_DISTRO"):
            raise SystemExit("This machine has its own ROS: source /opt/ros/<distribution>/setup.bash first")
        super().run()
        library, data = Path(self.install_lib), Path(self.install_data)
        with tempfile.TemporaryDirectory() as folder:
            stage = Path(folder)
            if HAS_OWN_ROS:
                interfaces.build(ROOT, stage, None)
            else:
                for package in (ROOT, interfaces.TF2_MSGS):
                    interfaces.build(package, stage, interfaces.wheels_prefix())
            site_packages = interfaces.site_packages_under(stage)
            copy(site_packages, library)
            shutil.rmtree(site_packages.parent)
            copy(stage, data)
        copy(ROOT / "config", library / "decision_core" / "config")
        for name in ("config", "launch"):
            copy(ROOT / name, data / "share" / "decision_gate" / name)


class BinaryDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(
    packages=find_packages(include=["decision_core*"]),
    package_data={"decision_core": ["**/*"]},
    exclude_package_data={"": ["*.pyc"]},
    install_requires=requirements("runtime") + ([] if HAS_OWN_ROS else requirements("kilted")),
    setup_requires=requirements("build", *(["own-ros-build"] if HAS_OWN_ROS else ["kilted", "kilted-build"])),
    extras_require={name: requirements(name) for name in ("dask", "demo", "dev")},
    distclass=BinaryDistribution,
    cmdclass={"install": InstallWithInterfaces},
)
