# @package _global_
# The image classifier degrades unannounced, then recovers. People slowly forget.
defaults:
  - override /scenario: images
  - override /policy: fixed

human:
  forgetting: 0.05
scenario:
  blocks:
    - { name: before, ai: { accuracy: 0.9 } }
    - { name: fault, trials: 20, carry_on: true, ai: { accuracy: 0.55 } }
    - { name: after, carry_on: true, ai: { accuracy: 0.9 } }
