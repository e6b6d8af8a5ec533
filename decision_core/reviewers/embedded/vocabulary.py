"""Splits lower-case words into the pretrained pieces. The `tokenizers` library takes 100 MB for the same."""

from pathlib import Path

from msgspec import Struct, json

_UNKNOWN = 3
_WORD_START = "▁"
_UNKNOWN_PENALTY = 10.0


class _Unigram(Struct):
    vocab: list[tuple[str, float]]


class _TokenizerFile(Struct):
    model: _Unigram


class Vocabulary:
    def __init__(self, tokenizer_file: Path) -> None:
        entries = json.decode(tokenizer_file.read_bytes(), type=_TokenizerFile).model.vocab
        self._pieces = {
            text: (token, score) for token, (text, score) in enumerate(entries) if text == text.lower()
        }
        self._longest = max(map(len, self._pieces))
        self._unknown = (_UNKNOWN, min(score for _, score in entries) - _UNKNOWN_PENALTY)

    def tokens(self, text: str) -> tuple[int, ...]:
        return tuple(token for word in text.split() for token in self._likeliest(_WORD_START + word))

    def _likeliest(self, word: str) -> tuple[int, ...]:
        """Viterbi: `best[n]` is the likeliest split of the first n characters."""
        best: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
        for end in range(1, len(word) + 1):
            splits = [
                (best[start][0] + piece[1], (*best[start][1], piece[0]))
                for start in range(max(0, end - self._longest), end)
                if (piece := self._pieces.get(word[start:end], self._unknown if start == end - 1 else None))
            ]
            best.append(max(splits, key=lambda split: split[0]))
        return best[-1][1]
