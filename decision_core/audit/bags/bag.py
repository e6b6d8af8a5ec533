"""A recording, as a folder or a bare file: its topics, and its messages in order."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import zstandard

from decision_core.audit.bags.files import ZSTD, File, Message, Topic, cause_of, open_file
from decision_core.policy.expressions import dig
from decision_core.reasons import BadInput
from decision_core.storage.yaml_file import read_yaml

_METADATA = "metadata.yaml"
_STORAGE = re.compile(r"(.+)\.(mcap|db3|bag)(\.zstd?)?", re.IGNORECASE)
_NAMED = 8


def listed(names: Collection[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(sorted(names)[:_NAMED]) + more


def _in_order(name: str) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def _stem(name: str) -> str:
    return match[1] if (match := _STORAGE.fullmatch(name)) else name


def _promised(folder: Path) -> set[str]:
    """Only the names of the files are taken from the metadata, which is often missing or out of date."""
    with suppress(BadInput):
        names = dig(
            read_yaml(folder / _METADATA).data, ("rosbag2_bagfile_information", "relative_file_paths")
        )
        if isinstance(names, list):
            return {_stem(Path(str(name)).name) for name in names}
    return set()


class Bag:
    """`gaps` says what of the recording is missing or unreadable. `stack` closes the files."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path = path
        self.gaps: dict[str, str] = {}
        self.counts: Counter[Topic] = Counter()
        self.definitions: dict[str, str] = {}
        self._files: dict[str, File] = {}
        if not path.exists():
            raise BadInput(f"{path}: no such file or folder")
        folder = path.parent if path.name == _METADATA else path
        for each in self._splits(folder) if folder.is_dir() else [path]:
            try:
                file = self._files[each.name] = open_file(each, stack)
            except Exception as error:
                self.gaps[each.name] = cause_of(error)
                continue
            self.counts += file.counts
            self.definitions |= file.definitions
            if file.damage:
                self.gaps[each.name] = file.damage
        if self.gaps and not self.counts:
            name, cause = next(reversed(self.gaps.items()))
            raise BadInput(f"{folder / name if folder.is_dir() else path}: cannot be read: {cause}")

    def _splits(self, folder: Path) -> list[Path]:
        # Playing a compressed bag leaves an unpacked copy of each file beside it.
        files = [f for f in sorted(folder.iterdir()) if f.is_file() and _STORAGE.fullmatch(f.name)]
        found = {_stem(file.name): file for file in files if not file.name.startswith(".")}
        promised = _promised(folder)
        if not found:
            inner = [each.parent.name for each in folder.glob(f"*/{_METADATA}")]
            advice = f"; name the bags in it: {listed(inner)}" if inner else ""
            raise BadInput(f"{folder}: holds no .mcap, .db3 or .bag file{advice}")
        series = {re.sub(r"_\d+$", "", stem) for stem in promised & found.keys() or found}
        if len(series) > 1 and not promised & found.keys():
            names = listed([file.name for file in found.values()])
            raise BadInput(f"{folder}: holds several recordings; name each: {names}")
        stems = [stem for stem in found if re.sub(r"_\d+$", "", stem) in series]
        if len(stems) < len(promised):
            self.gaps |= dict.fromkeys(
                sorted(promised - found.keys()), f"{_METADATA} names it, but it is missing"
            )
        return [found[stem] for stem in sorted(stems, key=_in_order)]

    def messages(self, topics: Collection[Topic]) -> Iterator[Message]:
        unpacker = zstandard.ZstdDecompressor()
        for name, file in self._files.items():
            if file.counts.keys().isdisjoint(topics):
                continue
            try:
                for message in file.messages(topics):
                    if message[2][:4] == ZSTD:
                        yield message[0], message[1], unpacker.decompressobj().decompress(message[2])
                    else:
                        yield message
            except Exception as error:
                self.gaps[name] = cause_of(error)
