format_version: 1
command: run
versions: {trustsim: 0.1.0, numpy: 2.4.6, scipy: 1.17.1, numba: 0.68.1, pandas: 3.1.2,
  python: 3.11.7}
people: 2
record: trials
by_trial: true
seed: 1
design: grid
samples: null
paired: null
conditions: null
replicates: null
overrides:
  policy:
    each: [silent, fixed]
  people: 2
  scenario.trials: 5
  record: trials
  seed: 1
choices: {scenario: mbm, policy: silent, ai: mbm_solver, population: ding2025, human: bayes}
scenario:
  trials: 5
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
  policy=silent:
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
  policy=fixed:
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
    policy: {model: fixed}
    choices: {scenario: mbm, policy: fixed, ai: mbm_solver, population: ding2025,
      human: bayes}
    sweep: {}
long_tables: [by_trial, people, trials]
code: {agents/__init__.py: 544f9c72458a, agents/ais/__init__.py: 73254e2e61bd, agents/ais/_ability.py: b67efd6bde24,
  agents/ais/_common.py: b8f293fd34f5, agents/ais/_self_assessment.py: 9a858da494ea,
  agents/ais/classifier.py: a1de78d4b62a, agents/ais/replay.py: cc920e2cdf7e, agents/ais/solver.py: 3f6cd04a57b5,
  agents/choices/__init__.py: 0bdfe407089c, agents/choices/_utility.py: b99ef1596287,
  agents/choices/logistic.py: 5493ce4ea068, agents/choices/prospect.py: 950b7facaf00,
  agents/choices/threshold.py: 4b6c7bdda384, agents/distributions.py: 3607fba31f7a,
  agents/humans/__init__.py: ce0710df6e9b, agents/humans/_common.py: e7e895c0ef1b,
  agents/humans/_perception.py: 9748a6191e3a, agents/humans/_trust.py: 67d7883c5345,
  agents/humans/bayes.py: 69b502fe450c, agents/humans/beta.py: d8cf9f34cb4f, agents/humans/extended.py: 26ad9152f43a,
  agents/humans/projection.py: d790cb1b6fc2, agents/humans/rw.py: 2e65dcf9d5a4, agents/maths.py: 51a12634d61b,
  agents/model.py: c715b0b3cadd, agents/parameters.py: 73f1dce0a42c, agents/policies/__init__.py: fee989a7d4d8,
  agents/policies/_common.py: 6a268a7d4fb4, agents/policies/adaptive.py: c76914359490,
  agents/policies/cue.py: 920da03f843b, agents/policies/dynamic.py: 2a3907b2e2f2,
  agents/policies/fixed.py: 374be7850588, agents/policies/learned.py: ca71aecf5456,
  agents/policies/oracle.py: 74215df41a23, agents/policies/random.py: 51153027c83e,
  agents/policies/silent.py: 0e109720bb51, agents/policies/transparent.py: 1331a6bac9ec,
  agents/signals.py: 5470b65aa811, scenarios/__init__.py: c19d06ddbbae, scenarios/ball_motion.py: 9747bccd4bb8,
  scenarios/ding_participants.py: 475b536bc967, scenarios/ding_results.py: 879f6de46fbd,
  scenarios/payoffs.py: 00edd47b5ed7, scenarios/protocol.py: 137f3cf186c6, scenarios/warmsley_results.py: 38621bba434c,
  sim/engine/__init__.py: 33d601aa4a8b, sim/engine/compiling/__init__.py: 3c91b5957fd2,
  sim/engine/compiling/cache.py: 31d210520821, sim/engine/compiling/fastmath.py: f78f288b231a,
  sim/engine/compiling/faults.py: c360248becf7, sim/engine/compiling/guards.py: ed5c9164a505,
  sim/engine/compiling/intrinsics.py: 72303cf48f87, sim/engine/compiling/scope.py: 0137c5e45c12,
  sim/engine/compiling/translate.py: 0faba043832e, sim/engine/compiling/users_code.py: bbf53a46e3a7,
  sim/engine/driver.py: 5d92d9919508, sim/engine/layout.py: bef79df3a7df, sim/engine/program.py: 4ed6417b07a6,
  sim/engine/rows.py: 2c075aa08d78, sim/engine/setup.py: ff9d2daac2fc, sim/engine/simulate.py: e8db41ff83a9,
  sim/engine/stages/__init__.py: 6aaa71112cb4, sim/engine/stages/ai.py: 4fea9a835ed9,
  sim/engine/stages/draws.py: 44aefa4ee342, sim/engine/stages/human.py: af68fe92765d,
  sim/engine/stages/policy.py: 547958a60375, sim/engine/stages/tally.py: 432afb0e1c61,
  sim/engine/stages/task.py: 116853762a94, sim/engine/streams.py: b906681f00bd, sim/running/__init__.py: 6725c85b5bfa,
  sim/running/conclusion.py: f5612bf238ae, sim/running/job.py: c38ec7ad597e, sim/running/metrics.py: 94b89ffb891f,
  sim/running/options.py: f001cbecef6c, sim/running/report.py: e1d0f0fa2286, sim/running/series.py: 75c95334db24,
  sim/running/tables.py: d430977dfd68}
