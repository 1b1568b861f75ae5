#!/bin/sh
# Rebuilds the shipped weights of policy=learned, from simulated round-one trials.
set -eu
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
for ai in aware unaware; do
    trustsim train ai=$ai people=2000 seed=1 report=false out="$scratch/$ai"
    cp "$scratch/$ai/weights.npz" "$(dirname "$0")/$ai.npz"
done
