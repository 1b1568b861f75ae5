format_version: 1
command: fit
versions: {trustsim: 0.1.0, numpy: 2.4.6, scipy: 1.17.1, numba: 0.68.1, pandas: 3.1.2,
  python: 3.11.7}
data: generate/trials.csv
human: {model: bayes}
pooling: partial
free: null
fix: null
prior: null
by: null
held_out: true
scenario:
  trials: 100
  options: 5
  difficulty: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
  feedback: always
  payoffs: {rely_right: 30, rely_wrong: -30, self_right: 10, self_wrong: -10, takeover: 0}
columns: null
keep: null
drop: null
scale: null
numbering: null
difficulty: null
block_order: null
seed: 1
overrides: {data: generate/trials.csv, seed: 1}
config_dir: null
config_name: trustsim
composed:
  defaults:
    scenario:
      trials: 100
      options: 5
      difficulty: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
      feedback: always
      payoffs: {rely_right: 30, rely_wrong: -30, self_right: 10, self_wrong: -10,
        takeover: 0}
    human: {model: bayes}
    population:
      stakes: 80
      sigma_h: {dist: lognormal, median: 0.402524, sd: 0.419}
      alpha: {dist: normal, mean: 0.0339, sd: 0.0032}
      beta0: {dist: normal, mean: 0.618, sd: 0.695}
      beta1: {dist: normal, mean: 0.181, sd: 0.006}
    ai: {model: solver}
    policy: {model: silent}
    choices: {scenario: mbm, policy: silent, ai: mbm_solver, population: ding2025,
      human: bayes}
    sweep: {}
