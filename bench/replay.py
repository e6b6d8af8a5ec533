"""Replay's speed against real time and its memory, on lidar drives of 6 and 60 minutes.

python bench/replay.py [MINUTES...]
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from decision_core.engine import Engine
from decision_core.storage.journal.front import JournalFront

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.journals import policy, record_roaming, roam


def command(*words):
    """Wall and CPU seconds, start-up included, and peak memory in MB."""
    began_s = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "decision_core.cli", *words], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, words
    return time.perf_counter() - began_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def front_cost():
    engine, costs_us = Engine(policy()), []
    front = JournalFront(engine)

    def step(event):
        effects = engine.step(event)
        began_s = time.perf_counter()
        front.record(event, effects)
        if front.due:
            front.take()
        costs_us.append((time.perf_counter() - began_s) * 1e6)
        return effects

    roam(step, 120)
    costs_us.sort()
    median_us, high_us = costs_us[len(costs_us) // 2], costs_us[len(costs_us) * 99 // 100]
    print(f"front, per event: median {median_us:.1f} us, 99th percentile {high_us:.1f} us")


def main():
    front_cost()
    for minutes in map(float, sys.argv[1:] or (6, 60)):
        with TemporaryDirectory() as folder:
            run, page = record_roaming(Path(folder), minutes * 60), Path(folder, "report.html")
            size_mb = sum(file.stat().st_size for file in run.iterdir()) / 1e6
            print(f"{minutes:g} minutes, {size_mb:.1f} MB")
            for words in (["replay"], ["explain", "--at", str(minutes * 59)], ["report", "-o", page]):
                wall_s, cpu_s, peak_mb = command(words[0], run, *words[1:])
                speed = (
                    f"{minutes * 60 / wall_s:.0f} times real time ({minutes * 60 / cpu_s:.0f} by CPU time)"
                )
                print(f"  {words[0]}: {wall_s:.1f} s, {speed}, peak {peak_mb:.0f} MB")
            print(f"  the page: {page.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
