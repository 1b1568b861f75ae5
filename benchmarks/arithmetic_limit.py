"""How far the trial loop is from what the processor could do.

    python benchmarks/arithmetic_limit.py [CASE ...]

The limit is the time that a trial's multiplications alone would take, at the best rate that one core reaches.
They are counted in the compiled stages and draws that every trial runs. Divisions, roots, the random
generator's integer arithmetic, dealing and all else are taken to be free.
"""

import os
import re
import sys
import tempfile
from functools import cache

os.environ["TRUSTSIM_CACHE"] = tempfile.mkdtemp()  # code that comes from the cache shows no assembly

import numpy as np
from loop_cases import CASES
from measuring import best_of, machine

from trustsim.sim import run
from trustsim.sim.engine.compiling.cache import compile_kernel
from trustsim.sim.engine.compiling.intrinsics import sixteen_at_a_time
from trustsim.sim.engine.dealing import ItemTable
from trustsim.sim.engine.draws import DRAW_SIGNATURE, draw_normals, draw_uniforms
from trustsim.sim.engine.layout import VECTOR
from trustsim.sim.engine.program import build_program
from trustsim.sim.engine.replay import replay_program
from trustsim.sim.engine.rows import Rows
from trustsim.sim.frontends.condition import one_condition

STEPS = 32
CHAINS = (8, 12, 16)
"""How many chains of multiplications reach the best rate depends on the processor."""
MOST_TRIALS = 100_000_000
NUMBERS = {"z": 16, "y": 8, "x": 4}


def multiplication_time(count):
    """Nanoseconds for each multiplication, in so many chains at once."""

    def multiply(values, size):
        lane = 0
        while lane < size:
            x = values[lane]
            chains = tuple(x + k for k in range(count))
            for _step in range(STEPS):
                chains = tuple(chains[k] * x + x for k in range(count))
            values[lane] = min(sum(chains[k] for k in range(count)), 0.5)
            lane += 1
        sixteen_at_a_time()

    kernel, values = compile_kernel(multiply, "f4[::1], i8"), np.full(2**18, 0.5, np.float32)
    return best_of(20, kernel, values, len(values))[0] / (len(values) * count * STEPS) * 1e9


def multiplications(assembly):
    """For each person, in the vector loop that has the most. Such a loop takes VECTOR people at a time."""
    loops = re.findall(r"^(\.LBB\w+):((?:(?!^\.LBB).)*?)\tj\w+\t\1$", assembly, re.MULTILINE | re.DOTALL)
    found = [re.findall(r"\tv(?:mul|fn?m(?:add|sub)\d+)ps\t.*%([xyz])mm\d+", loop) for _, loop in loops]
    return max((sum(NUMBERS[register] for register in registers) / VECTOR for registers in found), default=0)


@cache
def of_draw(is_normal):
    kernel = compile_kernel(draw_normals if is_normal else draw_uniforms, DRAW_SIGNATURE).__wrapped__
    return multiplications(kernel.inspect_asm(kernel.signatures[0]))


def of_trial(case):
    """The multiplications of one trial. In every case, all the trials run the same stages."""
    setup = one_condition(*case.condition())[1]
    rows, recorded, curves = Rows(setup, range(1000)), setup.scenario.recorded, setup.scenario.task.curves
    wanted = set(curves.values())
    (block,) = replay_program(rows, recorded, wanted) if recorded else build_program(rows, wanted)
    is_tabulated = not recorded and ItemTable.of(rows, [block]).draws.size
    streams = block.streams if is_tabulated else block.streams + block.item_streams
    in_stages = sum(multiplications(call.compiled._library.get_asm_str()) for call in block.calls)
    return in_stages + sum(of_draw(stream[1]) for stream in streams)


if __name__ == "__main__":
    print(machine())
    each = min(map(multiplication_time, CHAINS))
    for name in sys.argv[1:] or CASES:
        case = CASES[name]
        case = case._replace(people=min(case.people, MOST_TRIALS // case.trials))
        count = of_trial(case)
        taken = best_of(3, run, *case.settings(), workers=1)[0] / case.size * 1e9
        limit = count * each
        print(f"{name}: {count:.0f} multiplications, {limit:.2f} ns; ", end="")
        print(f"we take {taken:.1f} ns, {taken / limit:.1f}x")
