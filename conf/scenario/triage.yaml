# @package _global_
# The advice task on screening cases: one in ten is diseased, and a miss costs five false alarms. The figures are ours.
defaults:
  - advice
  - override /ai: detector
scenario:
  classes:
    healthy: { cost: 1 }
    diseased: { rate: 0.1, cost: 5 }
