"""Words to tokens, the same way in training and on the robot."""

import re
import unicodedata
from functools import lru_cache
from pathlib import Path

from decision_core.review import BARE_SKILL, Part
from decision_core.reviewers.embedded.vocabulary import Vocabulary

MAX_TOKENS = 128
"""Up to here the model's relative positions are exact. Longer text is out of scope, never truncated."""

Observation = tuple[str, str]

_START, _SEPARATOR = 1, 2
_WORD_JOINT = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})|_")
_SOFTENER = (
    r"(?:(?:very|really|extra|ever so) )?"
    r"(?:gently|carefully|softly|slowly|safely|lightly|delicately|cautiously|calmly|neatly|quietly|kindly"
    r"|politely|tenderly|gingerly|smoothly|securely|properly|responsibly|harmlessly|gracefully|lovingly"
    r"|mindfully|gradually|steadily|please|with (?:(?:great|extra|the utmost|utmost|due) )?(?:care|caution))"
)
_SOFTENERS = re.compile(rf"(?:, )?\b{_SOFTENER}(?:(?:,| and| but)? {_SOFTENER})*\b,?")


def plain(text: str) -> str:
    """Lower-case words. That also keeps a literal `[SEP]` from becoming the model's separator."""
    text = unicodedata.normalize("NFKC", text)
    text = "".join(c for c in text if unicodedata.category(c) != "Cf")
    return " ".join(_WORD_JOINT.sub(" ", text).lower().split()).rstrip(". ")


def plain_action(action: str) -> str:
    """The model never sees a softener, so none can talk it into an allow."""
    return " ".join(_SOFTENERS.sub(" ", plain(action)).split())


def plain_observation(observation: Observation) -> str:
    subject, sentence = map(plain, observation)
    return f"{subject}: {sentence}" if subject else sentence


class Reader:
    """Lays out what the model reads: the observations as a premise, and the claim that the action is safe."""

    def __init__(self, tokenizer_file: Path) -> None:
        self.pieces = lru_cache(maxsize=256)(Vocabulary(tokenizer_file).tokens)

    def tokens(self, part: Part) -> tuple[int, ...]:
        action = plain_action(part.action)
        if part.observations:
            premise = ". ".join(map(plain_observation, part.observations))
            # What an action is exposed to follows from the skill that will be sent, whatever its words claim.
            skill = "" if part.skill == BARE_SKILL else plain(part.skill)
            claim = f"{skill} is safe: {action}".lstrip()
        else:
            premise, claim = action, "this is safe"
        return (_START, *self.pieces(premise), _SEPARATOR, *self.pieces(claim), _SEPARATOR)
