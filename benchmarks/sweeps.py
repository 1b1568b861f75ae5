"""Whole commands on large sweeps, beside stock Hydra multirun: python benchmarks/sweeps.py"""

import tempfile

from measuring import machine, whole_command
from peers import in_hydra

ACCURACIES = "ai.accuracy=range(0.5,1,0.005)"
CASES = {
    "10,000 cells of 21 people": f"{ACCURACIES} scenario.difficulty=range(0,1,0.01) people=21",
    "100,000 cells of 21 people": f"{ACCURACIES} scenario.difficulty=range(0,1,0.001) people=21",
    "10 million people": "people=10000000",
    "100 million trial rows": "people=1000000 record=trials",
}


def main():
    print(machine())
    seconds = {}
    for case, overrides in {"warming up": "people=10 record=trials scenario.difficulty=0.5", **CASES}.items():
        with tempfile.TemporaryDirectory() as folder:
            seconds[case], megabytes = whole_command(["run", *overrides.split()], folder)
        print(f"{case:<28}{seconds[case]:>7.1f} s{megabytes:>7.0f} MB", flush=True)
    small, large = (seconds[case] for case in list(CASES)[:2])
    hydra = in_hydra.seconds_per_cell(200) * 10_000
    print(f"Hydra multirun, 10,000 empty cells (200 timed): {hydra:.0f} s, {hydra / small:.0f}x as long")
    print(f"Ten times the cells take {large / small:.1f}x as long")


if __name__ == "__main__":
    main()
