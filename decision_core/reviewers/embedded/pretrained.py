"""The pretrained encoders: where their files come from, and what their tensors are called."""

from dataclasses import dataclass
from hashlib import file_digest
from pathlib import Path

from decision_core.reasons import BadInput

WEIGHTS, TOKENIZER = "model.safetensors", "tokenizer.json"
HEAD_WIDTH, VOCABULARY = 64, 128_100
LOWER_LAYERS = 6
NORM_EPSILON = 1e-7
ZERO_DISTANCE = 256
"""The row of the relative-position table that stands for the same position."""

WORDS = "deberta.embeddings.word_embeddings.weight"
WORD_NORM = "deberta.embeddings.LayerNorm"
POSITIONS = "deberta.encoder.rel_embeddings.weight"
POSITION_NORM = "deberta.encoder.LayerNorm"
LINEARS = {
    "query": "attention.self.query_proj",
    "key": "attention.self.key_proj",
    "value": "attention.self.value_proj",
    "mix": "attention.output.dense",
    "up": "intermediate.dense",
    "down": "output.dense",
}
NORMS = {"mix_norm": "attention.output.LayerNorm", "down_norm": "output.LayerNorm"}


def tensor_name(layer: int, piece: str) -> str:
    return f"deberta.encoder.layer.{layer}.{(LINEARS | NORMS)[piece]}"


@dataclass(frozen=True)
class Pretrained:
    """A DeBERTa-v3 model on the hub. `name` is its subfolder in a site's own folder of weights."""

    name: str
    repository: str
    revision: str
    sha256: dict[str, str]
    width: int
    layers: int
    """How many are used, from the bottom."""

    def locate(self, file: str, folder: str | None = None) -> Path:
        """A file from the folder if there is one, else from the hub or its local cache."""
        if folder is not None:
            path = Path(folder).expanduser() / self.name / file
            if not path.is_file():
                raise self._missing(f"{path} does not exist")
            return path
        # Imported late: it is slow to import, and only the first use needs it.
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.repository, file, revision=self.revision))
        except Exception as error:  # The client raises its HTTP library's errors, which differ by version.
            raise self._missing(f"the hub did not give {file} ({type(error).__name__})") from error

    def fetch(self, file: str, folder: str | None = None) -> Path:
        """The file, checked: on other weights the trained part would give confident nonsense."""
        path = self.locate(file, folder)
        with path.open("rb") as opened:
            if file_digest(opened, "sha256").hexdigest() != self.sha256[file]:
                raise self._missing(f"{path} is damaged, or is not the file that S1 was trained on")
        return path

    def _missing(self, cause: str) -> BadInput:
        return BadInput(
            f"S1 lacks its pretrained weights: {cause}. On a machine that is online, run `hf download "
            f"{self.repository} {' '.join(self.sha256)} --revision {self.revision} "
            f"--local-dir FOLDER/{self.name}`, then name FOLDER as review.s1.weights in the policy"
        )


SMALL = Pretrained(
    "small",
    "cross-encoder/nli-deberta-v3-xsmall",
    "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    {
        WEIGHTS: "4e4fc4977f8d29d2a164255c8f69b9d6c158deeb309bb5e70445b94666ccd9e9",
        TOKENIZER: "5124ef2ead1a10a717703bc436de7f353da76d6340e4587719b42b1693707964",
    },
    width=384,
    layers=12,
)
LARGE = Pretrained(
    "large",
    "MoritzLaurer/deberta-v3-large-zeroshot-v2.0",
    "cf44676c28ba7312e5c5f8f8d2c22b3e0c9cdae2",
    {WEIGHTS: "2031ec34340911b2cecf4f95f5e24db91b2a5d7ea0fa1e704e9cd6d61585e477"},
    width=1024,
    layers=18,
)
"""It has the small one's vocabulary. Its top six layers are left off, to keep the gate within 600 MB."""
