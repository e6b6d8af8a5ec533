"""Goals, steps and replanning. A finished step proves only that it ended; the facts decide the rest."""
