"""S2 through an OpenAI-compatible server."""

import json as plain_json
from typing import Annotated, Any, TypeVar

import openai
from msgspec import DecodeError, Meta, Struct, json

from decision_core import limits
from decision_core.effects import AskS2, AskSteps
from decision_core.events import PlanFound, S2Answered
from decision_core.policy.review import OpenAIS2
from decision_core.reasons import Code, Reason
from decision_core.review import Answer, Candidate, Verdict
from decision_core.reviewers import prompt
from decision_core.reviewers.channel import Unusable
from decision_core.reviewers.connection import NO_KEY, Connection, Tokens


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(Struct):
    total_tokens: Tokens | None = None


class _Completion(Struct):
    """The SDK checks nothing of a reply's shape."""

    choices: tuple[_Choice]
    model: str | None = None
    usage: _Usage | None = None


class _Param(Struct, forbid_unknown_fields=True):
    name: str
    value: Annotated[int, Meta(ge=-(2**53), le=2**53)] | float | bool | str


class _Call(Struct, forbid_unknown_fields=True):
    skill: str
    action: str
    params: list[_Param]


class _Judgment(Struct, forbid_unknown_fields=True):
    reason: str
    verdict: Verdict
    missing: list[str]
    alternative: _Call | None


class _Plan(Struct, forbid_unknown_fields=True):
    reason: str
    steps: Annotated[list[_Call], Meta(max_length=limits.PLAN_STEPS)]
    goal: str


_Said = TypeVar("_Said", _Judgment, _Plan)


def _once(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        raise DecodeError("it gives a field twice")


class ChatReviewer:
    def __init__(self, settings: OpenAIS2, catalogue: prompt.Catalogue) -> None:
        self._settings, self._catalogue, self._connection = settings, catalogue, Connection(settings)
        client = openai.AsyncOpenAI(
            base_url=settings.base_url,
            api_key=NO_KEY,
            max_retries=0,
            timeout=settings.timeout_s,
            http_client=self._connection.client,
        )
        self._completions = client.chat.completions.with_raw_response

    async def answer(self, ask: AskS2 | AskSteps) -> S2Answered | PlanFound:
        return await (self._review(ask) if isinstance(ask, AskS2) else self._plan(ask))

    async def close(self) -> None:
        await self._connection.client.aclose()

    async def _review(self, ask: AskS2) -> S2Answered:
        redact = self._connection.redact
        said, version, tokens = await self._complete(prompt.review(self._catalogue, ask), _Judgment)
        missing = tuple(redact(name, limits.NAME_CHARS) for name in said.missing[: limits.REASONS])
        alternative = self._candidate(said.alternative) if said.alternative else None
        return S2Answered(
            ask.ticket, Answer(said.verdict, redact(said.reason), missing, alternative, version, tokens)
        )

    async def _plan(self, ask: AskSteps) -> PlanFound:
        redact = self._connection.redact
        said, version, tokens = await self._complete(prompt.plan(self._catalogue, ask), _Plan)
        if not said.steps:
            failure = Reason(Code.NO_PLAN, "s2", redact(said.reason))
            return PlanFound(ask.ticket, failure=failure, version=version, tokens=tokens)
        steps = tuple(map(self._candidate, said.steps))
        if any(step.skill not in self._catalogue.skills for step in steps):
            raise Unusable("its plan has a skill that the policy does not declare")
        return PlanFound(ask.ticket, steps, "" if ask.goal else redact(said.goal), None, version, tokens)

    async def _complete(self, asked: prompt.Prompt, kind: type[_Said]) -> tuple[_Said, str, int]:
        """What the model said, its version, and the tokens used."""
        redact = self._connection.redact
        try:
            completion = json.decode(await self._post(asked), type=_Completion)
        except (DecodeError, UnicodeError, RecursionError) as error:
            raise Unusable(f"its reply is no chat completion: {redact(str(error))}") from None
        (choice,) = completion.choices
        version = redact(completion.model or self._settings.model, limits.NAME_CHARS)
        tokens = (completion.usage and completion.usage.total_tokens) or 0
        if cause := self._unfinished(choice):
            raise Unusable(redact(cause), version, tokens)
        try:
            said = json.decode(choice.message.content or "", type=kind)
            plain_json.loads(choice.message.content or "", object_pairs_hook=_once)
        except DecodeError as error:
            raise Unusable(f"its answer is malformed: {redact(str(error))}", version, tokens) from None
        return said, version, tokens

    async def _post(self, asked: prompt.Prompt) -> bytes:
        settings = self._settings
        try:
            response = await self._completions.create(
                model=settings.model,
                messages=[
                    {"role": "system", "content": asked.instructions},
                    {"role": "user", "content": asked.record},
                ],
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": "answer", "strict": True, "schema": asked.schema},
                },
                max_completion_tokens=settings.max_tokens,
                extra_body=settings.options,
            )
        except openai.APIStatusError as error:
            raise self._connection.refused(error.status_code, error.body) from None
        except openai.APITimeoutError:
            raise TimeoutError from None
        except openai.OpenAIError as error:
            raise self._connection.broken(error) from None
        return response.content

    def _unfinished(self, choice: _Choice) -> str:
        if choice.message.refusal:
            return f"it refused: {choice.message.refusal}"
        if choice.finish_reason == "length":
            return f"its answer was cut off; `max_tokens` is {self._settings.max_tokens}"
        return "" if choice.finish_reason == "stop" else f"its answer ended with {choice.finish_reason}"

    def _candidate(self, said: _Call) -> Candidate:
        redact = self._connection.redact
        params = {
            redact(p.name, limits.NAME_CHARS): redact(p.value) if isinstance(p.value, str) else p.value
            for p in said.params
        }
        return Candidate(redact(said.skill, limits.NAME_CHARS), params, redact(said.action))
