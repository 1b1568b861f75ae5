# @package _global_
# The person answers, sees an adviser's answer, and answers again. A right answer pays the same whoever gave it.
defaults:
  - override /human: judge
  - override /population: empirical
  - override /ai: classifier
scenario:
  task: advice
  extends: advice
  options: 2
  payoffs: { rely_right: 1, rely_wrong: -1, self_right: 1, self_wrong: -1, takeover: 0 }
