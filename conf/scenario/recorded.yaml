# @package _global_
# A real study's trials, from the table that scenario.data names. Its columns say which task it was.
defaults:
  - override /human: judge
  - override /population: empirical
  - override /ai: classifier
  - override /policy: recorded
scenario:
  task: auto
  extends: auto
  # `recorded` takes the table's. Where it has none, feedback is always given, and a right answer pays 1 and a wrong one -1.
  trials: recorded
  options: recorded
  feedback: recorded
  stakes: recorded
  payoffs: { rely_right: recorded, rely_wrong: recorded, self_right: recorded, self_wrong: recorded, takeover: recorded }
