# @package _global_
# The person estimates a number, sees an AI's estimate, and gives a final one.
defaults:
  - override /human: reviser
  - override /ai: estimator
scenario:
  task: estimation
  extends: estimation
