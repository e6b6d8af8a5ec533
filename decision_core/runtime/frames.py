"""Objects over a pipe between the gate and its own child processes."""

import pickle
from collections.abc import Iterator
from typing import IO, Any

_LENGTH_BYTES = 4


def frame(item: object) -> bytes:
    data = pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(_LENGTH_BYTES, "little") + data


def read_frames(pipe: IO[bytes]) -> Iterator[Any]:
    """Ends with the pipe. A frame that its writer did not finish is dropped."""
    while len(head := pipe.read(_LENGTH_BYTES)) == _LENGTH_BYTES:
        length = int.from_bytes(head, "little")
        if len(data := pipe.read(length)) < length:
            return
        yield pickle.loads(data)
