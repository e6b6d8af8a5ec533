"""Splits lower-case words into the pretrained pieces. The `tokenizers` library takes 100 MB for the same."""

from array import array
from pathlib import Path

from msgspec import Struct, json

_UNKNOWN = 3
_WORD_START = "▁"
_UNKNOWN_PENALTY = 10.0


class _Unigram(Struct):
    vocab: list[tuple[str, float]]


class _TokenizerFile(Struct):
    model: _Unigram


def _packed(tokenizer_file: Path) -> tuple[bytes, "array[float]"]:
    """Keeps none of the file's small objects: a few survivors would pin the memory of them all."""
    texts, scores = zip(
        *json.decode(tokenizer_file.read_bytes(), type=_TokenizerFile).model.vocab, strict=True
    )
    return json.encode(texts), array("d", scores)


class Vocabulary:
    def __init__(self, tokenizer_file: Path) -> None:
        texts, self._scores = _packed(tokenizer_file)
        self._pieces = {text: token for token, text in enumerate(json.decode(texts)) if text == text.lower()}
        self._longest = max(map(len, self._pieces))
        self._scores[_UNKNOWN] = min(self._scores) - _UNKNOWN_PENALTY

    def tokens(self, text: str) -> tuple[int, ...]:
        return tuple(token for word in text.split() for token in self._likeliest(_WORD_START + word))

    def _likeliest(self, word: str) -> tuple[int, ...]:
        """Viterbi: `best[n]` is the likeliest split of the first n characters."""
        best: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
        for end in range(1, len(word) + 1):
            splits = [
                (best[start][0] + self._scores[piece], (*best[start][1], piece))
                for start in range(max(0, end - self._longest), end)
                if (piece := self._pieces.get(word[start:end], _UNKNOWN if start == end - 1 else None))
            ]
            best.append(max(splits, key=lambda split: split[0]))
        return best[-1][1]
