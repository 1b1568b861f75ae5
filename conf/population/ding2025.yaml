# The moments of Ding's Table 4.
stakes: 80
sigma_h: { dist: lognormal, median: 0.402524, sd: 0.419 }
alpha: { dist: normal, mean: 0.0339, sd: 0.0032 }
beta0: { dist: normal, mean: 0.618, sd: 0.695 }
beta1: { dist: normal, mean: 0.181, sd: 0.006 }
