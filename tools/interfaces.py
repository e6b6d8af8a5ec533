"""Builds ROS interface packages with CMake, for `make setup` and for setup.py alike."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# No wheel provides tf2_msgs, and the node cannot read /tf without it.
TF2_MSGS = ROOT / "compat" / "tf2_msgs"


def wheels_prefix() -> Path:
    """Where the ROS wheels are installed, which under pip's build isolation is not sys.prefix."""
    site_packages = Path(str(metadata.distribution("ros-wheels-bootstrapper").locate_file("")))
    return site_packages.resolve().parents[2]


def site_packages_under(prefix: Path) -> Path:
    return prefix / "lib" / f"python{sysconfig.get_python_version()}" / "site-packages"


def build(package: Path, destination: Path, ros_prefix: Path | None) -> None:
    """Install the package's interfaces under `destination`. Without a prefix, the sourced ROS is used."""
    environment = dict(os.environ)
    environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if ros_prefix:
        environment |= {"AMENT_PREFIX_PATH": str(ros_prefix), "CMAKE_PREFIX_PATH": str(ros_prefix)}
    else:
        # Build isolation replaces PYTHONPATH, which is how the sourced ROS offers its generators.
        prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
        folders = [os.environ.get("PYTHONPATH"), *(str(site_packages_under(Path(p))) for p in prefixes if p)]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    settings = {
        "BUILD_TESTING": "OFF",
        "CMAKE_C_FLAGS": "-O1",
        "CMAKE_INSTALL_LIBDIR": "lib",
        "CMAKE_INSTALL_PREFIX": destination,
        "CMAKE_INSTALL_RPATH": "$ORIGIN;$ORIGIN/../../..",
        "PYTHON_INTERFACES_ONLY": "ON",
        "PYTHON_INSTALL_DIR": site_packages_under(Path()),
        "Python3_EXECUTABLE": sys.executable,
    }
    with tempfile.TemporaryDirectory(prefix=f"{package.name}-") as folder:
        for arguments in (
            ["-S", package, "-B", folder, *(f"-D{name}={value}" for name, value in settings.items())],
            ["--build", folder, "--parallel", str(os.cpu_count() or 1)],
            ["--install", folder],
        ):
            step = subprocess.run(
                ["cmake", *arguments], env=environment, capture_output=True, text=True, check=False
            )
            if step.returncode:
                raise SystemExit(f"{step.stdout}{step.stderr}\n{package}: the interfaces did not build")
    # ament's metadata has the name of this project, so reinstalling that would remove the interfaces too.
    for metadata_folder in site_packages_under(destination).glob("decision_gate-*.egg-info"):
        shutil.rmtree(metadata_folder)
