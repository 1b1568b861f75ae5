# @package _global_
# A real study's trials, from the table that scenario.data names. Its columns say which task it was.
defaults:
  - override /human: judge
  - override /population: wide
  - override /ai: classifier
  - override /policy: recorded
scenario:
  task: auto
  extends: auto
  payoffs: { rely_right: 1, rely_wrong: -1, self_right: 1, self_wrong: -1, takeover: 0 }
