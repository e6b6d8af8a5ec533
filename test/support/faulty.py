"""`decision-gate` with functions that raise once, when a test arms them."""

import os
import pkgutil
import sys
from contextlib import suppress
from functools import wraps
from pathlib import Path

COMMAND = [sys.executable, "-P", __file__]
_SITES = {
    "engine": ["Engine.step"],
    "messages.converter": ["Converter.convert_raw", "Converter.convert"],
    "runtime.commits": ["Commits.commit"],
    "runtime.recording": ["Recording.record"],
    "runtime.thinkers": ["Thinker.ask"],
    "runtime.worker": ["Worker.poll"],
    "ros.controllers": ["Controllers.command", "Controllers.watch"],
    "ros.gate": ["Gate.deactivate", "Gate.reload"],
    "ros.markers": ["Markers.draw"],
    "ros.proposals": ["Proposals._begin", "Proposals._cancel"],
    "ros.reports": ["Reports.status", "Reports.diagnostics", "Reports.decision"],
    "ros.targets": ["ServiceTarget._answered", "ActionTarget._answered", "ActionTarget._ended"],
}


def arm(gate, site):
    (home := gate.folder / "ros_home").mkdir(exist_ok=True)
    (home / site).touch()


def _failing(site, function):
    trigger = Path(os.environ["ROS_HOME"], site)

    @wraps(function)
    def call(*arguments, **options):
        with suppress(FileNotFoundError):
            trigger.unlink()
            raise RuntimeError(site)
        return function(*arguments, **options)

    return call


if __name__ == "__main__":
    from decision_core.cli.main import main

    for module, sites in _SITES.items():
        for site in sites:
            class_name, name = site.split(".")
            owner = pkgutil.resolve_name(f"decision_core.{module}:{class_name}")
            setattr(owner, name, _failing(site, getattr(owner, name)))
    sys.exit(main())
