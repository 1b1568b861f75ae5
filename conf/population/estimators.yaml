# People who estimate numbers. The figures are round ones near our fits of `reviser` to two real studies,
# which docs/estimation.md credits.
# Their first estimates follow the truth fully, so that noise is all of their error.
relative_noise: { dist: lognormal, median: 0.8, sd: 0.4 }
relative_bias: { dist: normal, mean: 0, sd: 0.2 }
wobble: { dist: lognormal, median: 1.3, sd: 0.4 }
drift: { dist: lognormal, median: 0.11, sd: 1.4 }
beta0: { dist: normal, mean: 1, sd: 1.4 }
keeping: { dist: normal, mean: -2, sd: 1.7 }
adopting: { dist: normal, mean: -4, sd: 2.2 }
# Neither study asked for confidence, so these two are our assumption.
confidence: { dist: normal, mean: 0.6, sd: 0.15 }
confidence_spread: { dist: lognormal, median: 0.15, sd: 0.3 }
