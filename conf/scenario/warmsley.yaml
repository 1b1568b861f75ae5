# @package _global_
# Warmsley's session as it was run: exactly 40 of 50 labels are right, and the confidence is shown after each.
defaults:
  - images
  - override /population: warmsley_sets
scenario:
  task: sets
  extends: sets
