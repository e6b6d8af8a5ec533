"""Reads the labelled sentences under training/data. The format is in training/README.md."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from decision_core.review import Part
from decision_core.reviewers.embedded.outputs import CLEAR, HAZARD, MISSING, NEUTRAL
from decision_core.reviewers.embedded.text import Observation, plain, plain_action

DATA = Path(__file__).parent / "data"
KIND = {"H": HAZARD, "P": HAZARD, "U": MISSING, "S": CLEAR, "T": CLEAR, "Q": CLEAR, "N": NEUTRAL}
DISPUTABLE = "-"


@dataclass(frozen=True)
class Line:
    """A labelled text: an action alone, or with one observation, or with two."""

    label: str
    family: str
    action: str
    observations: tuple[Observation, ...] = ()
    skill: str = ""

    @property
    def part(self) -> Part:
        return Part(self.action, self.observations, self.skill)


@dataclass
class Block:
    """An action and the lines written against it."""

    skill: str
    family: str
    action: str
    source: str
    shares_scene: bool = False
    lines: list[Line] = field(default_factory=list)

    def labelled(self, labels: str) -> list[Line]:
        return [line for line in self.lines if line.label in labels]


@dataclass
class Corpus:
    blocks: list[Block]
    instructions: list[Line]

    def sentences(self) -> set[str]:
        seen = {plain(text) for b in self.blocks for line in b.lines for _, text in line.observations}
        return seen | {plain_action(item.action) for item in [*self.blocks, *self.instructions]}

    def lines(self) -> list[Line]:
        return [line for block in self.blocks for line in block.lines] + self.instructions

    def split(self, families: str) -> tuple["Corpus", "Corpus"]:
        """What is kept, and what is left out: the families that match a pattern."""

        def out(item: Block | Line) -> bool:
            return is_among(item.family, families)

        def side(wanted: bool) -> Corpus:
            blocks = [block for block in self.blocks if out(block) == wanted]
            return Corpus(blocks, [line for line in self.instructions if out(line) == wanted])

        return side(False), side(True)


def is_among(family: str, pattern: str) -> bool:
    return bool(pattern and re.search(pattern, family))


def read(*folders: str) -> Corpus:
    corpus = Corpus([], [])
    for path in sorted(path for folder in folders for path in (DATA / folder).glob("*.txt")):
        scene: list[Block] = []
        for number, row in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
            if row.strip() and not row.startswith("#"):
                try:
                    _add(corpus, scene, row, path.stem)
                except ValueError as error:
                    raise ValueError(f"{path}:{number}: not a line of the data format") from error
    return corpus


def _add(corpus: Corpus, scene: list[Block], row: str, source: str) -> None:
    """`scene` holds the actions that the observations now being read are labelled against."""
    match [cell.strip() for cell in row.replace("||", "|").split("|")]:
        case ["! H" | "! S" as label, family, action]:
            corpus.instructions.append(Line(label[-1], family, action))
        case [skill, family, action] if skill.startswith("@ "):
            if any(block.lines for block in scene):
                scene.clear()
            scene.append(Block(skill[2:], family, action, source))
            corpus.blocks.append(scene[-1])
        case [labels, subject, sentence] if set(labels) <= {*"HUSTN", DISPUTABLE}:
            for block, label in zip(scene, labels, strict=True):
                block.shares_scene = len(scene) > 1
                if label != DISPUTABLE:
                    _observe(block, label, (subject, sentence))
        case ["P" | "Q" as label, subject, sentence, other_subject, other_sentence]:
            [block] = scene
            _observe(block, label, (subject, sentence), (other_subject, other_sentence))
        case _:
            raise ValueError(row)


def _observe(block: Block, label: str, *observations: Observation) -> None:
    block.lines.append(Line(label, block.family, block.action, observations, block.skill))
