format_version: 1
command: generate
versions: {trustsim: 0.1.0, numpy: 2.4.6, scipy: 1.17.1, numba: 0.68.1, pandas: 3.1.2,
  python: 3.11.7}
people: 3
format: csv
ratings: true
rating_noise: 0.1
missed: 0
dropout: 0
seed: 1
design: grid
samples: null
paired: null
conditions: null
replicates: null
overrides: {people: 3, scenario.trials: 20, seed: 1}
choices: {scenario: mbm, policy: silent, ai: mbm_solver, population: ding2025, human: bayes}
scenario:
  trials: 20
  options: 5
  difficulty: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
  feedback: always
  payoffs: {rely_right: 30, rely_wrong: -30, self_right: 10, self_wrong: -10, takeover: 0}
human:
  sigma_h: {dist: lognormal, median: 0.402524, sd: 0.419}
  sigma_m: 0
  handicap: 0
  beta0: {dist: normal, mean: 0.618, sd: 0.695}
  beta1: {dist: normal, mean: 0.181, sd: 0.006}
  heed: 1
  letdown: 2
  forgetting: 0
  alpha: {dist: normal, mean: 0.0339, sd: 0.0032}
  floor: 0.5
  model: bayes
population:
  stakes: 80
  sigma_h: {dist: lognormal, median: 0.402524, sd: 0.419}
  alpha: {dist: normal, mean: 0.0339, sd: 0.0032}
  beta0: {dist: normal, mean: 0.618, sd: 0.695}
  beta1: {dist: normal, mean: 0.181, sd: 0.006}
ai: {error_correlation: 0, accuracy: 0.8, auroc: 0.9, bias: 0, noise: null, model: solver}
policy: {model: silent}
costs: {ask: 0, override: 0}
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
