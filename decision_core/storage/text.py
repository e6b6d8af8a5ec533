"""Reading the text files that users write."""

from pathlib import Path

from decision_core.reasons import BadInput


def read_text(file: Path, max_bytes: int | None = None) -> str:
    try:
        if max_bytes is not None and file.stat().st_size > max_bytes:
            raise BadInput(f"{file}: larger than {max_bytes} bytes")
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{file}:{line}: not UTF-8 text; save it as UTF-8") from None


def printable(text: str) -> str:
    """One line for a terminal or a log: others' text cannot move the cursor or pose as another line."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
