format_version: 1
command: train
versions: {trustsim: 0.1.0, numpy: 2.4.6, scipy: 1.17.1, numba: 0.68.1, pandas: 3.1.2,
  python: 3.11.7}
data: null
holdout: 0.2
people: 20
columns: {}
keep: {}
drop: {}
scale: {}
numbering: column
block_order: []
seed: 1
overrides: {scenario: images, people: 20, seed: 1}
choices: {scenario: images, policy: dynamic, ai: aware, population: warmsley, human: bayes}
scenario:
  trials: 50
  options: 10
  difficulty: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
  feedback: always
  payoffs: {rely_right: 1, rely_wrong: -1, self_right: 1, self_wrong: -1, takeover: 2}
human:
  sigma_h: {dist: lognormal, median: 0.0794, sd: 0.4}
  sigma_m: 0
  handicap: 0
  beta0: {dist: normal, mean: -0.607, sd: 0.7}
  beta1: {dist: lognormal, median: 1.95, sd: 0.3}
  heed: 1
  letdown: {dist: lognormal, median: 1.94, sd: 0.629}
  forgetting: 0
  alpha: 0.034
  floor: 0.5
  model: bayes
population:
  stakes: 6
  alpha: 0.034
  sigma_h: {dist: lognormal, median: 0.0794, sd: 0.4}
  beta0: {dist: normal, mean: -0.607, sd: 0.7}
  beta1: {dist: lognormal, median: 1.95, sd: 0.3}
  letdown: {dist: lognormal, median: 1.94, sd: 0.629}
ai: {error_correlation: 0, accuracy: 0.8, auroc: 0.97, bias: 0, model: classifier}
policy: {threshold: 0.5, step: 0.05, model: dynamic}
costs: {ask: 0, override: 0}
config_dir: null
config_name: trustsim
composed:
  scenario=images:
    scenario:
      trials: 50
      options: 10
      difficulty: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
      feedback: always
      payoffs: {rely_right: 1, rely_wrong: -1, self_right: 1, self_wrong: -1, takeover: 2}
    human: {model: bayes}
    population:
      stakes: 6
      alpha: 0.034
      sigma_h: {dist: lognormal, median: 0.0794, sd: 0.4}
      beta0: {dist: normal, mean: -0.607, sd: 0.7}
      beta1: {dist: lognormal, median: 1.95, sd: 0.3}
      letdown: {dist: lognormal, median: 1.94, sd: 0.629}
    ai: {model: classifier, auroc: 0.97}
    policy: {model: dynamic}
    choices: {scenario: images, policy: dynamic, ai: aware, population: warmsley,
      human: bayes}
    sweep: {}
