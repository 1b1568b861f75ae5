# @package _global_
# A right answer pays the same whoever gives it, so that deferring has no reward of its own.
scenario:
  payoffs: { rely_right: 20, rely_wrong: -20, self_right: 20, self_wrong: -20, takeover: 0 }
