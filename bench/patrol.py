"""The patrol example's layers against flat rule tables, in the same seeded ir-sim rooms."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.patrol import flat, layered, patrol

STEPS = 1_000


def main() -> None:
    seeds = range(int(sys.argv[1]), int(sys.argv[2])) if len(sys.argv) > 2 else range(100, 110)
    policies = {"flat, toward the roomier side": flat(), "flat, always left": flat(True), "layers": layered()}
    with TemporaryDirectory() as folder:
        for name, policy in policies.items():
            runs = [patrol(policy, seed, STEPS, folder) for seed in seeds]
            print(
                f"{name:32} wasted {sum(run.wasted for run in runs):5} of {STEPS * len(runs)} steps"
                f" (worst room {max(run.wasted for run in runs)}),"
                f" visited {sum(run.cells for run in runs) / len(runs):.0f} cells a room,"
                f" {sum(run.collided for run in runs)} collisions"
            )


if __name__ == "__main__":
    main()
