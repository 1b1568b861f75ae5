# People who rarely err on images. From `python -m trustsim.sim.workflows.reproduce.warmsley.calibration`.
# The four centres and letdown's spread are tuned to Warmsley's round one, under scenario=images.
# The other spreads are assumed.
stakes: 6
alpha: 0.034
sigma_h: { dist: lognormal, median: 0.0794, sd: 0.4 }
beta0: { dist: normal, mean: -0.607, sd: 0.7 }
beta1: { dist: lognormal, median: 1.95, sd: 0.3 }
letdown: { dist: lognormal, median: 1.94, sd: 0.629 }
