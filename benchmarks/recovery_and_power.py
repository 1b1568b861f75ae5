"""Times generate, recover and power as whole commands, at two sizes each, with their peak memory."""

import tempfile

from measuring import machine, whole_command

EFFECT = "human.beta0={dist:normal,mean:0.6,sd:0.8},{dist:normal,mean:1.1,sd:0.8}"
WARM_UP = ["recover people=3", "power policy=silent,dynamic people=2 studies=10"]
COMMANDS = [
    "generate scenario=ding2025 people=21",
    "generate scenario=ding2025 people=2500",
    "generate scenario=ding2025 people=25000",
    "generate scenario=ding2025 people=25000 format=parquet",
    "recover scenario=ding2025 people=100",
    "recover scenario=ding2025 people=1000",
    "power policy=silent,dynamic",
    "power policy=silent,dynamic people=2000",
    f"power parameter=beta0 {EFFECT}",
]

if __name__ == "__main__":
    print(machine())
    for command in [*WARM_UP, *COMMANDS]:
        with tempfile.TemporaryDirectory() as folder:
            seconds, megabytes = whole_command([*command.split(), "seed=1"], folder)
        if command in COMMANDS:
            print(f"{seconds:6.1f} s {megabytes:6.0f} MB  trustsim {command}", flush=True)
