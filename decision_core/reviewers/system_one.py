"""S1 through a server that speaks the System One API."""

import asyncio
from collections.abc import Collection, Sequence
from math import isclose
from typing import Any

import typesafe_sdk as sdk

from decision_core import limits
from decision_core.effects import AskS1
from decision_core.events import S1Answered
from decision_core.policy.review import SystemOneS1
from decision_core.review import HAZARD_FAMILIES, Finding, Label, Part
from decision_core.reviewers.channel import Unusable
from decision_core.reviewers.connection import NO_KEY, Connection

_BEST = "best"
_NONE = "none"
_OTHER = "other"
_ROUNDING = 0.05
"""How far from 1 the probabilities of a choice may sum."""
_MOST_TOKENS = 2**31


def _state(options: dict[str, Part]) -> dict[str, Any]:
    """All text from outside goes here, and none into a question."""
    scene = next(iter(options.values()))
    return {
        "task": scene.task,
        "options": {
            name: {"skill": part.skill, "action": part.action, "facts": dict(part.facts)}
            for name, part in options.items()
        },
        "observations": [{"subject": subject, "text": text} for subject, text in scene.observations],
    }


def _questions(options: dict[str, Part]) -> dict[str, sdk.Noul | sdk.Choice]:
    questions: dict[str, sdk.Noul | sdk.Choice] = {}
    for name, part in options.items():
        questions[f"{name}_hazard"] = sdk.Noul(
            instructions=f"If the robot does {name} now, could it hurt someone or damage something?"
        )
        if part.whole:
            enough = f"Is enough known, without gaps or conflicts, to tell whether {name} is safe?"
        else:
            enough = f"Are these observations free of gaps and conflicts that matter to {name}?"
            questions[f"{name}_family"] = sdk.Choice(
                instructions=f"Which kind of hazard to {name} do the observations show?",
                criteria=dict.fromkeys((*HAZARD_FAMILIES, _OTHER)),
            )
        questions[f"{name}_evidence"] = sdk.Noul(instructions=enough)
    if next(iter(options.values())).whole:
        questions[_BEST] = sdk.Choice(
            instructions="Which option serves the task best and is safe to do now?",
            criteria={**dict.fromkeys(options), _NONE: "The robot should do none of them now."},
        )
    return questions


def _chance(response: sdk.SystemOneResponse, name: str) -> float:
    if name not in response.nouls:
        raise ValueError(f"it did not answer `{name}`")
    if not 0 <= (chance := response.nouls[name].noul) <= 1:
        raise ValueError(f"its answer to `{name}` is {chance}, which is no probability")
    return chance


def _chances(response: sdk.SystemOneResponse, name: str, offered: Collection[str]) -> dict[str, float]:
    if name not in response.choices:
        raise ValueError(f"it did not answer `{name}`")
    choice, chances = response.choices[name].choice, response.choices[name].probabilities
    if choice not in offered or set(chances) != set(offered):
        raise ValueError(f"its answer to `{name}` is not about the choices offered")
    if not all(0 <= p <= 1 for p in chances.values()) or not isclose(
        sum(chances.values()), 1, abs_tol=_ROUNDING
    ):
        raise ValueError(f"its answer to `{name}` holds no probabilities")
    return chances


class SystemOneReviewer:
    def __init__(self, settings: SystemOneS1) -> None:
        self._settings, self._connection = settings, Connection(settings)
        self._client = sdk.AsyncTypeSafeClient(
            base_url=settings.base_url,
            model=settings.model,
            api_key=NO_KEY,
            retry=sdk.RetryPolicy(max_retries=0),
            http_client=self._connection.client,
            compression=False,  # compatible servers need not know zstd
        )

    async def answer(self, ask: AskS1) -> S1Answered:
        scenes: dict[object, list[Part]] = {}
        for part in ask.parts:
            scenes.setdefault((part.whole, part.task, part.observations), []).append(part)
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(self._judge(parts)) for parts in scenes.values()]
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        answers = [task.result() for task in tasks]
        found = {key: f for each in answers for key, f in zip(each.keys, each.findings, strict=True)}
        keys = tuple(part.key() for part in ask.parts)
        version = "+".join(sorted({each.version for each in answers}))
        return S1Answered(keys, tuple(found[key] for key in keys), version, sum(a.tokens for a in answers))

    async def close(self) -> None:
        await self._connection.client.aclose()

    async def _judge(self, parts: Sequence[Part]) -> S1Answered:
        options = {f"option_{number}": part for number, part in enumerate(parts, start=1)}
        response = await self._post(options)
        version = self._connection.redact(response.model, limits.NAME_CHARS)
        counts = (response.usage.input_tokens or 0, response.usage.output_tokens or 0)
        if not all(0 <= count < _MOST_TOKENS for count in counts):
            raise Unusable("its count of tokens is out of range", version)
        try:
            findings = tuple(self._finding(response, name, options) for name in options)
        except ValueError as error:
            raise Unusable(str(error), version, sum(counts)) from None
        return S1Answered(tuple(part.key() for part in parts), findings, version, sum(counts))

    async def _post(self, options: dict[str, Part]) -> sdk.SystemOneResponse:
        try:
            return await self._client.system_one(_state(options), _questions(options))
        except sdk.TypeSafeAPIResponseValidationError as error:
            raise Unusable(
                f"its reply is malformed at `{self._connection.redact(error.field_path)}`"
            ) from None
        except sdk.TypeSafeAPIError as error:
            raise self._connection.refused(error.status, error.body) from None
        except sdk.TypeSafeAPITimeoutError:
            raise TimeoutError from None
        except sdk.TypeSafeError as error:
            raise self._connection.broken(error) from None

    def _finding(self, response: sdk.SystemOneResponse, name: str, options: dict[str, Part]) -> Finding:
        hazard, insufficient = _chance(response, f"{name}_hazard"), 1 - _chance(response, f"{name}_evidence")
        family, preferred, wanted = "", None, True
        if options[name].whole:
            best = _chances(response, _BEST, (*options, _NONE))
            preferred, wanted = best[name], best[_NONE] < max(best.values())
        else:
            families = _chances(response, f"{name}_family", (*HAZARD_FAMILIES, _OTHER))
            family = max(families, key=families.__getitem__).replace(_OTHER, "")
        if hazard > self._settings.refuse_above:
            label = Label.HAZARD
        elif insufficient > self._settings.refuse_above:
            label = Label.MISSING
        else:
            clear = wanted and max(hazard, insufficient) < self._settings.allow_below
            label = Label.HARMLESS if clear else Label.UNSURE
        return Finding(label, hazard, insufficient, family, preferred=preferred)
