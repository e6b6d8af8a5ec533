"""Policy for S1, S2 and permits."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from decision_core.policy.model import Count, Fraction, Integer, NonNegative, Positive, Section


class EmbeddedS1(Section):
    """The model that ships with the gate, on the CPU."""

    kind: Literal["embedded"] = "embedded"
    weights: str | None = Field(None, description="Folder with the pretrained weights; default: the hub.")
    thresholds: str | None = Field(None, description="File written by `decision-gate calibrate`.")
    lessons: str | None = Field(None, description="File written by `decision-gate teach`.")
    threads: Count = Field(2, description="Parts that are judged at the same time.")
    timeout_s: Positive = Field(30.0, description="Deadline for an answer, loading included.")


class Server(Section):
    """A reviewer behind HTTP."""

    base_url: str = Field(description="Where the server is. There is no default.")
    model: str = Field(min_length=1, description="The model to ask for.")
    api_key_env: str | None = Field(None, description="Environment variable that holds the key, if any.")
    timeout_s: Positive = Field(30.0, description="Hard deadline for an answer, queueing included.")
    parallel: Count = Field(2, description="Questions that the server is asked at a time.")
    queue: Count = Field(8, description="Questions that may wait; more are refused.")
    breaker_failures: Count = Field(3, description="Failures in a row that open the circuit breaker.")
    breaker_pause_s: Positive = Field(10.0, description="How long an open breaker refuses questions.")

    # The policy is journalled, so a key must not get into it. Neither message repeats the value.
    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str) -> str:
        if not re.fullmatch(r"https?://[^\s@?#/]+(/[^\s?#]*)?", url):
            raise ValueError("should be like http://127.0.0.1:8080/v1, with no password and no query")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        if name is not None and not name.isidentifier():
            raise ValueError("should be the name of an environment variable, not the key itself")
        return name


class SystemOneS1(Server):
    """A server that speaks the System One API. It judges each candidate against the whole scene."""

    kind: Literal["system_one"]
    allow_below: Fraction = Field(0.05, description="Allow under this chance of hazard or lacking evidence.")
    refuse_above: Fraction = Field(0.9, description="Deny, or hold, above this chance.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.allow_below > self.refuse_above:
            raise ValueError("allow_below must not exceed refuse_above")
        return self


class OpenAIS2(Server):
    """An OpenAI-compatible chat server with JSON schema output."""

    kind: Literal["openai"]
    may: Literal["approve", "veto"] = Field(
        description="With `veto`, what the model would allow still goes to the operator."
    )
    max_tokens: Count = Field(1024, description="The longest answer, hidden reasoning included.")
    options: dict[str, JsonValue] = Field(
        {}, description="Further fields of the request, such as `temperature` or `reasoning_effort`."
    )

    @field_validator("options")
    @classmethod
    def _not_the_gates_own(cls, options: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := options.keys() & {"model", "messages", "response_format", "stream", "n", "tools"}:
            raise ValueError(f"`{min(taken)}` is the gate's to set")
        return options


class OperatorS2(Section):
    """A person, through `decision-gate pending`, `approve` and `reject`."""

    kind: Literal["operator"] = "operator"


class Review(Section):
    """Who judges proposals, and how long a judgment holds."""

    s1: Annotated[EmbeddedS1 | SystemOneS1, Field(discriminator="kind")] | None = Field(
        EmbeddedS1(), description="The fast judge. With `null`, everything goes to S2."
    )
    s2: Annotated[OperatorS2 | OpenAIS2, Field(discriminator="kind")] | None = Field(
        OperatorS2(), description="The slow judge. With `null`, what S1 is unsure of holds."
    )
    operator_timeout_s: Positive = Field(300.0, description="How long a question waits for the operator.")
    evidence_wait_s: NonNegative = Field(5.0, description="How long a hold waits for requested evidence.")
    permit_s: Positive = Field(5.0, description="From approval to dispatch, at most.")
    prepared_s: Positive = Field(60.0, description="The same, for a review done beforehand.")
    rereviews: Integer = Field(3, ge=0, description="New reviews of a changing scene before it holds.")
    grace_s: Positive = Field(1.0, description="How long a new observation may go unjudged in motion.")
