"""A reckless and a careful driver in Gazebo, with and without the gate. Run it with `make gazebo`."""

import argparse
import json
import tempfile
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from decision_core.sim.gazebo.install import find_bindings

DRIVERS = ("reckless", "careful")


def measure(args: argparse.Namespace, folder: Path) -> list[dict]:
    find_bindings(args.gazebo)
    from decision_core.sim.gazebo import drivers, room, simulator, trials

    plan, rows = room.Room(), []
    with trials.gate(folder) as link, simulator.running(args.gazebo, folder / "gazebo.log") as world:
        bench = trials.Trials(world, link, plan)
        for seed in range(args.first_seed, args.first_seed + args.runs):
            for name in args.drivers:
                driver = {"reckless": drivers.Reckless, "careful": drivers.Careful}[name](plan, seed)
                for gated in (False, True):
                    run = bench.run(driver, gated, seed)
                    row = {"seed": seed, "driver": name, "gated": gated, **asdict(run)}
                    rows.append(row)
                    print(json.dumps(row) if args.json else describe(row), flush=True)
    return rows


def describe(row: dict) -> str:
    end = "CONTACT" if row["touched"] else "arrived" if row["arrived"] else "no contact"
    return (
        f"seed {row['seed']:<4} {row['driver']:<8} {'gated' if row['gated'] else 'ungated':<8} {end:<10} "
        f"{row['duration_s']:4.1f} s, {row['distance_m']:.2f} m, nearest {row['clearance_m']:+.3f} m"
    )


def summarise(rows: list[dict]) -> None:
    print("\ndriver    gate  runs  contacts  arrived  time s  driven m  nearest m  slowed s  stopped s")
    times_s = {}
    for name, gated in dict.fromkeys((row["driver"], row["gated"]) for row in rows):
        arm = [row for row in rows if (row["driver"], row["gated"]) == (name, gated)]
        total = {key: sum(row[key] for row in arm) for key in arm[0] if key != "driver"}
        times_s[name, gated] = total["duration_s"]
        nearest_m = min(row["clearance_m"] for row in arm)
        print(
            f"{name:<9} {'yes' if gated else 'no':<4} {len(arm):5} {total['touched']:9} {total['arrived']:8} "
            f"{total['duration_s']:7.1f} {total['distance_m']:9.1f} {nearest_m:10.3f} "
            f"{total['slowed_s']:9.1f} {total['stopped_s']:10.1f}"
        )
    if ("careful", True) in times_s:
        lost = times_s["careful", True] / times_s["careful", False] - 1
        print(f"The careful driver loses {lost:.1%} of its time.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Exit status 1: a gated run made contact.")
    parser.add_argument("--gazebo", type=Path, metavar="DIR", help="a conda environment with Gazebo")
    parser.add_argument("--runs", type=int, default=3, help="seeds for each driver (default: 3)")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--drivers", nargs="+", choices=DRIVERS, default=DRIVERS)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the gate's journal and the logs here")
    parser.add_argument("--json", action="store_true", help="one JSON line for each run")
    args = parser.parse_args()
    with ExitStack() as stack:
        folder = args.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(parents=True, exist_ok=True)
        rows = measure(args, folder)
    if not args.json:
        summarise(rows)
    return any(row["gated"] and row["touched"] for row in rows)


if __name__ == "__main__":
    raise SystemExit(main())
