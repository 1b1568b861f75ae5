import sys
from importlib import import_module

# By name, because `sim` sits beside this folder in a checkout and inside it once installed.
sys.exit(import_module("trustsim.sim.frontends.cli").program())
