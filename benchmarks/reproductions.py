"""Times both reproductions as whole commands, at their full 1,000 repeats, with their peak memory."""

import sys
import tempfile

from measuring import machine, whole_command

if __name__ == "__main__":
    print(machine())
    for paper in sys.argv[1:] or ("ding2025", "warmsley"):
        with tempfile.TemporaryDirectory() as folder:
            seconds, megabytes = whole_command(["reproduce", f"paper={paper}", "seed=1"], folder)
        print(f"{seconds:6.1f} s {megabytes:6.0f} MB  trustsim reproduce paper={paper}", flush=True)
