# People who rarely err on images, calibrated to Warmsley's round one.
stakes: 6
sigma_h: { dist: lognormal, median: 0.06, sd: 0.4 }
alpha: 0.034
beta0: { dist: normal, mean: -0.4, sd: 0.7 }
beta1: { dist: lognormal, median: 1.56, sd: 0.3 }
