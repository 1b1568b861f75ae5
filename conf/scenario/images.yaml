# @package _global_
# Warmsley's image task: 50 trials with 10 classes. The payoffs are ours.
defaults:
  - override /population: warmsley
  - override /ai: aware
  - override /policy: dynamic

scenario:
  trials: 50
  options: 10
  payoffs: { rely_right: 1, rely_wrong: -1, self_right: 1, self_wrong: -1, takeover: 2 }
