"""Brings the running virtual environment up to date with the checkout, redoing only what has changed."""

import argparse
import fcntl
import hashlib
import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import interfaces
from interfaces import ROOT

VENV = Path(sys.prefix)
STAMPS = VENV / "stamps"
PACKAGE_FILES = ("package.xml", "CMakeLists.txt", "msg/*", "srv/*", "action/*")


def when_changed(name: str, inputs: Iterable[Path], step: Callable[[], None]) -> None:
    stamp = STAMPS / name
    with (STAMPS / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        digest = hashlib.sha256()
        for path in sorted(inputs):
            digest.update(bytes(path) + path.read_bytes())
        if not stamp.exists() or stamp.read_text() != digest.hexdigest():
            print(f"Setting up {name}\n", end="", flush=True)  # One write, as threads share the line.
            step()
            stamp.write_text(digest.hexdigest())


def install(requirements: list[Path]) -> None:
    """uv takes seconds over what pip takes minutes."""
    if not (VENV / "bin" / "uv").exists():
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "uv"], check=True)
    uv = [VENV / "bin" / "uv", "pip", "install", "--quiet", "--python", sys.executable]
    subprocess.run([*uv, *(f"--requirement={path}" for path in requirements)], check=True)
    subprocess.run([*uv, "--no-deps", "--no-build-isolation", "--editable", ROOT], check=True)


def generate(package: Path) -> None:
    inputs = [path for pattern in PACKAGE_FILES for path in package.glob(pattern)]
    name = "decision_gate" if package == ROOT else package.name
    step = partial(interfaces.build, package, VENV, VENV)
    when_changed(name, [*inputs, ROOT / "cmake" / "interfaces.cmake"], step)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="+", help="names of files in requirements/")
    parser.add_argument("--test-interfaces", action="store_true", help="also build test/interfaces/")
    arguments = parser.parse_args()

    STAMPS.mkdir(exist_ok=True)
    requirements = [ROOT / "requirements" / f"{group}.txt" for group in arguments.groups]
    inputs = [*requirements, ROOT / "pyproject.toml"]
    when_changed("+".join(arguments.groups), inputs, partial(install, requirements))

    packages = [ROOT, interfaces.TF2_MSGS]
    if arguments.test_interfaces:
        packages += sorted(path.parent for path in ROOT.glob("test/interfaces/*/package.xml"))
    with ThreadPoolExecutor() as pool:
        list(pool.map(generate, packages))


if __name__ == "__main__":
    main()
