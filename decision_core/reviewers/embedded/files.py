"""Reading and writing S1's small JSON files: the shipped calibration, and a site's thresholds and lessons."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from msgspec import DecodeError, Struct, json

from decision_core.reasons import BadInput

T = TypeVar("T", bound=Struct)


def read(file: Path, kind: type[T], writer: str) -> T:
    try:
        return json.decode(file.read_text(encoding="utf-8-sig"), type=kind)
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}") from None
    except (DecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"{file}: not a file from `{writer}`: {error}") from None


def write(file: Path, content: Struct) -> None:
    """A gate that reloads meanwhile finds the old file or the new one, never half."""
    try:
        with TemporaryDirectory(dir=file.parent) as scratch:
            draft = Path(scratch) / "draft"
            draft.write_bytes(json.format(json.encode(content), indent=2) + b"\n")
            draft.replace(file)
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}") from None
