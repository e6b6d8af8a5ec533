"""The base class and the scalar types of every policy section."""

from typing import Annotated, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, Strict

Number: TypeAlias = Annotated[float, Strict(), Field(allow_inf_nan=False)]
Positive: TypeAlias = Annotated[Number, Field(gt=0)]
NonNegative: TypeAlias = Annotated[Number, Field(ge=0)]
Fraction: TypeAlias = Annotated[Number, Field(ge=0, le=1)]
Integer: TypeAlias = Annotated[int, Strict()]
Count: TypeAlias = Annotated[Integer, Field(gt=0)]
Polygon: TypeAlias = Annotated[tuple[tuple[Number, Number], ...], Field(min_length=3)]

NAME_PATTERN = r"^[^\W\d]\w*$"
DOTTED_PATTERN = r"^[^\W\d]\w*(\.[^\W\d]\w*)*$"
TOPIC_PATTERN = r"^(~/|/)?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*$"
TYPE_PATTERN = r"^[a-z][a-z0-9_]*/(msg|srv|action)/[A-Z][A-Za-z0-9]*$"
TOKEN_PATTERN = r"^[A-Za-z][A-Za-z0-9_]*$"

Name: TypeAlias = Annotated[str, Field(pattern=NAME_PATTERN)]
DottedName: TypeAlias = Annotated[str, Field(pattern=DOTTED_PATTERN)]
Topic: TypeAlias = Annotated[str, Field(pattern=TOPIC_PATTERN)]
RosType: TypeAlias = Annotated[str, Field(pattern=TYPE_PATTERN)]
Token: TypeAlias = Annotated[str, Field(pattern=TOKEN_PATTERN)]
"""A name that becomes part of a ROS name."""

Path: TypeAlias = tuple[str | int, ...]


class Section(BaseModel):
    """Each field has a `description`, from which the policy reference is generated."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Misfit(Exception):
    """Sections that are each valid do not fit together. `path` leads to the offending value."""

    def __init__(self, path: Path, message: str) -> None:
        super().__init__(message)
        self.path = path
