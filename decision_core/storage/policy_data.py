"""Policies that do not come straight from a file: built from plain data, or with settings changed."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from decision_core.policy.model import Misfit
from decision_core.policy.root import Policy
from decision_core.reasons import BadInput


def policy_from(data: Mapping[str, Any], origin: str) -> Policy:
    try:
        return Policy.model_validate(data)
    except Misfit as misfit:
        path, cause = misfit.path, str(misfit)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        path, cause = error["loc"], error["msg"].removeprefix("Value error, ")
        cause = "unknown key" if error["type"] == "extra_forbidden" else cause
    raise BadInput(f"{origin}: {'.'.join(map(str, path)) or 'the policy'}: {cause}")


def parse_setting(text: str) -> tuple[str, Any]:
    """`base.radius_m=0.1`: a dotted key, and a value in YAML."""
    key, equals, value = text.partition("=")
    if not (key.strip() and equals):
        raise BadInput(f"--set {text}: should be KEY=VALUE, such as base.radius_m=0.1")
    try:
        return key.strip(), YAML(typ="safe", pure=True).load(value)
    except (YAMLError, ValueError, RecursionError):
        raise BadInput(f"--set {text}: the value is not valid YAML") from None


def with_settings(policy: Policy, settings: Mapping[str, Any]) -> Policy:
    if not settings:
        return policy
    data = json.loads(policy.to_json())
    for key, value in settings.items():
        section, rest = data, key
        while "." in rest and rest not in section:
            # The name of a fact has dots of its own.
            name = next((name for name in section if rest.startswith(f"{name}.")), rest.partition(".")[0])
            if not isinstance(section.get(name), dict):
                section[name] = {}
            section, rest = section[name], rest[len(name) + 1 :]
        section[rest] = value
    return policy_from(data, "--set")
