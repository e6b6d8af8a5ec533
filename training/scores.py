"""Every head's logits for labelled lines, from the models in their shipped, quantised form."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from decision_core.reviewers.embedded.cascade import Models, Routing
from decision_core.reviewers.embedded.encoder import Array
from training.corpus import Line


@dataclass
class Scores:
    lines: Sequence[Line]
    glance: Array
    small: Array
    large: Array

    def where(self, labels: str, observations: int) -> Array:
        return np.array([x.label in labels and len(x.observations) == observations for x in self.lines])

    def chances(self, routing: Routing) -> Array:
        """What `Models.read` gives for each line."""
        glance, small = routing.glance(self.glance), routing.small(self.small)
        settled = (risk(small) < routing.small_settles_below) | (risk(small) > routing.small_settles_above)
        read = np.where(settled[:, None], small, routing.both(self.small, self.large))
        return np.where(risk(glance)[:, None] < routing.glance_settles_below, glance, read)


def risk(chances: Array) -> Array:
    return chances[:, :2].sum(1)


def score(models: Models, lines: Sequence[Line]) -> Scores:
    rows = []
    for line in lines:
        tokens = models.reader.tokens(line.part)
        hidden, glance = models.small.lower(tokens)
        rows.append(
            (glance, models.small.upper(hidden)[1], models.large.upper(models.large.lower(tokens)[0])[1])
        )
    return Scores(lines, *(np.array(column) for column in zip(*rows, strict=True)))
