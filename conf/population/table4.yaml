# @package _global_
# Ding's 21 participants, with Table 5's thresholds. With more people, the list repeats.
people: 21
population:
  stakes: 80
  source: table4
