"""How far the trial loop is from what the processor could do: python benchmarks/arithmetic_limit.py

The limit is the time that a trial's multiplications alone would take, at the best rate that one core reaches.
They are counted in the compiled stages and draws. Divisions, roots and all else are taken to be free.
"""

import os
import re
import tempfile

os.environ["TRUSTSIM_CACHE"] = tempfile.mkdtemp()  # code that comes from the cache shows no assembly

import numpy as np
from measuring import best_of, machine

from trustsim.sim import run
from trustsim.sim.engine.compiling.cache import compile_kernel
from trustsim.sim.engine.compiling.intrinsics import sixteen_at_a_time
from trustsim.sim.engine.draws import draw_normals, draw_uniforms
from trustsim.sim.engine.program import build_program
from trustsim.sim.engine.rows import Rows
from trustsim.sim.frontends.condition import one_condition

CHAINS, STEPS, PEOPLE = 8, 16, 1_000_000
NUMBERS = {"z": 16, "y": 8}


def multiply(values, count):
    """Several chains at once, so that none waits for its last result."""
    lane = 0
    while lane < count:
        x = values[lane]
        chains = tuple(x + k for k in range(CHAINS))
        for _step in range(STEPS):
            chains = tuple(chains[k] * x + x for k in range(CHAINS))
        values[lane] = sum(chains[k] for k in range(CHAINS)) * 0.001
        lane += 1
    sixteen_at_a_time()


def multiplications(assembly):
    """For each person, in the longest vector loop that multiplies."""
    loops = [block for block in re.split(r"\n\.LBB\w+:", assembly) if re.search(r"add\w\t\$\d+", block)]
    counts = [0]
    for loop in loops:
        found = re.findall(r"\tv(?:mul|fn?m(?:add|sub)\d+)ps\t.*%([yz])mm\d+", loop)
        people = int(re.findall(r"add\w\t\$(\d+)", loop)[-1])
        counts.append(sum(NUMBERS[register] for register in found) / people)
    return max(counts)


def of_draw(draw):
    kernel = compile_kernel(draw, "u8[::1], u8, f4[::1], f4[::1], i8").__wrapped__
    return multiplications(kernel.inspect_asm(kernel.signatures[0]))


if __name__ == "__main__":
    print(machine())
    kernel, values = compile_kernel(multiply, "f4[::1], i8"), np.full(2**20, 0.5, np.float32)
    each = best_of(20, kernel, values, len(values))[0] / (len(values) * CHAINS * STEPS) * 1e9
    for scenario in ("mbm", "images", "advice"):
        setup = one_condition(f"scenario={scenario}")[1]
        block = build_program(Rows(setup, range(1)))[0]
        count = sum(multiplications(call.compiled._library.get_asm_str()) for call in block.calls)
        count += sum(of_draw(draw_normals if stream[1] else draw_uniforms) for stream in block.streams)
        seconds = best_of(4, run, scenario=scenario, people=PEOPLE, workers=1)[0]
        taken, limit = seconds / (PEOPLE * setup.scenario.trials) * 1e9, count * each
        print(f"{scenario}: {count:.0f} multiplications, {limit:.2f} ns; we take {taken / limit:.1f}x")
