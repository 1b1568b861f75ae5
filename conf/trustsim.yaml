# A model's parameters take their defaults from its declaration; `trustsim --help` lists them.
defaults:
  - _self_
  - human: bayes
  - population: ding2025
  - ai: mbm_solver
  - policy: silent
  - scenario: mbm # last, so that it can choose the others' defaults

scenario:
  task: delegation
  trials: 100
  options: 5
  difficulty: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
  feedback: always
  payoffs: { rely_right: 30, rely_wrong: -30, self_right: 10, self_wrong: -10, takeover: 0 }
