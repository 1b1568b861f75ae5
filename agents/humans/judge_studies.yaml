# Written by scripts/rebuild_empirical.py. Each pair is an estimate and its standard error.
priors:
  sigma_h: {dist: lognormal, median: 0.8, sd: 0.65}
  beta0: {dist: normal, mean: -0.3, sd: 1.2}
  beta1: {dist: lognormal, median: 0.08, sd: 0.7}
  heed: {dist: normal, mean: 5, sd: 3}
  letdown: {dist: lognormal, median: 2, sd: 0.8}
  confidence: {dist: normal, mean: 0.72, sd: 0.15}
  confidence_spread: {dist: lognormal, median: 0.1, sd: 0.6}
  insight: {dist: normal, mean: 0.35, sd: 0.25}
  ease: {dist: normal, mean: 1.5, sd: 2}
  gain: {dist: lognormal, median: 1, sd: 0.5}
  stickiness: {dist: normal, mean: 0.4, sd: 0.6}
  lapse: {dist: logitnormal, median: 0.005, sd: 1.5}
  trust_weight: {dist: lognormal, median: 0.8, sd: 0.6}
  projection: {dist: normal, mean: 0, sd: 2}
  doubt_weight: {dist: normal, mean: 3, sd: 3}
  contrast_weight: {dist: normal, mean: 0.5, sd: 0.4}
  hunch_weight: {dist: normal, mean: 0.2, sd: 0.2}
  record_weight: {dist: normal, mean: 1.5, sd: 1.5}
  alpha: {dist: logitnormal, median: 0.04, sd: 1}
  first_impression: {dist: lognormal, median: 1.5, sd: 0.7}
  agreement_rate: {dist: logitnormal, median: 0.02, sd: 1}
studies:
  bang2022:
    credit: Bang, Moran, Daw and Fleming (2022), Nature Communications 13:4238. MIT
    shift_sd: 0.0
    size: {people: 21, advised: 1260, ai_right: 945}
    centres:
      sigma_h: [-1.052, 0.148]
      beta0: [0.581, 0.199]
      beta1: [-0.615, 0.342]
      letdown: [0.301, 0.346]
      gain: [-0.0, 0.01]
      stickiness: [-0.311, 0.446]
      trust_weight: [-1.078, 0.542]
      projection: [1.113, 0.152]
      alpha: [0.189, 0.48]
      first_impression: [0.773, 2.225]
    log_spreads:
      sigma_h: [-0.596, 0.188]
      beta0: [-0.471, 0.224]
      gain: [0.064, 0.226]
      stickiness: [0.008, 0.591]
  corvelo2025:
    credit: Corvelo Benz et al., doi 10.5281/zenodo.14727347. ODC-BY
    shift_sd: 0.4
    size: {people: 600, advised: 14400, ai_right: 10521}
    centres:
      sigma_h: [2.267, 0.219]
      beta0: [-0.493, 0.116]
      heed: [-0.164, 0.136]
      letdown: [-1.075, 0.374]
      confidence: [0.166, 0.02]
      confidence_spread: [0.353, 0.027]
      insight: [-0.052, 0.099]
      ease: [0.932, 0.024]
      gain: [-0.001, 0.01]
      stickiness: [-0.095, 0.397]
      lapse: [0.811, 0.053]
      trust_weight: [0.116, 0.611]
      projection: [-0.106, 0.104]
      doubt_weight: [-0.106, 0.116]
      contrast_weight: [-1.206, 0.177]
      hunch_weight: [-0.891, 0.44]
      record_weight: [1.277, 0.423]
      alpha: [0.74, 0.522]
      first_impression: [-11.496, 3.073]
    log_spreads:
      sigma_h: [-0.554, 0.175]
      beta0: [0.091, 0.111]
      heed: [-1.412, 1.408]
      confidence: [-0.85, 0.037]
      confidence_spread: [-0.521, 0.038]
      gain: [0.556, 0.134]
      stickiness: [0.207, 0.802]
  jaquiery2021_dates:
    credit: Jaquiery (2021), Exploring Social Metacognition, DPhil thesis, Oxford. CC BY 4.0
    shift_sd: 0.29
    size: {people: 214, advised: 8411, ai_right: 5895}
    centres:
      sigma_h: [1.957, 0.14]
      beta0: [0.4, 0.095]
      heed: [1.948, 0.374]
      letdown: [2.244, 0.688]
      confidence: [0.538, 0.05]
      confidence_spread: [-0.423, 0.066]
      insight: [-0.132, 0.23]
      gain: [0.001, 0.01]
      stickiness: [-0.347, 0.264]
      lapse: [0.934, 0.068]
      trust_weight: [-1.678, 0.485]
      doubt_weight: [-0.581, 0.192]
      contrast_weight: [-0.315, 0.188]
      hunch_weight: [1.746, 0.42]
      record_weight: [1.085, 0.433]
      alpha: [0.636, 0.528]
      first_impression: [1.805, 2.034]
      agreement_rate: [1.437, 0.663]
    log_spreads:
      sigma_h: [0.17, 0.092]
      beta0: [-0.077, 0.102]
      heed: [0.74, 0.166]
      confidence: [-0.327, 0.051]
      confidence_spread: [-0.079, 0.054]
      gain: [0.082, 0.211]
      stickiness: [-1.114, 1.107]
  jaquiery2021_dots:
    credit: Jaquiery (2021), Exploring Social Metacognition, DPhil thesis, Oxford. CC BY 4.0
    shift_sd: 0.12
    size: {people: 25, advised: 7200, ai_right: 5013}
    centres:
      sigma_h: [0.389, 0.051]
      beta0: [-2.078, 0.348]
      confidence: [-0.238, 0.116]
      confidence_spread: [-0.375, 0.144]
      insight: [0.131, 0.118]
      gain: [0.0, 0.01]
      stickiness: [0.779, 0.384]
      lapse: [-1.007, 0.206]
      trust_weight: [-0.936, 1.035]
      doubt_weight: [1.161, 0.657]
      contrast_weight: [1.863, 0.53]
      hunch_weight: [-0.259, 0.301]
      agreement_rate: [0.062, 0.736]
    log_spreads:
      sigma_h: [-3.113, 1.091]
      beta0: [0.292, 0.195]
      confidence: [-0.572, 0.149]
      confidence_spread: [-0.36, 0.149]
      gain: [0.091, 0.182]
      stickiness: [0.292, 0.23]
  olsen2019:
    credit: Olsen, Roepstorff and Bang (2019), PsyArXiv. MIT
    shift_sd: 0.44
    size: {people: 39, advised: 9360, ai_right: 7000}
    centres:
      sigma_h: [0.299, 0.225]
      beta0: [-1.197, 0.216]
      heed: [0.519, 0.289]
      letdown: [0.581, 0.279]
      confidence: [-0.02, 0.088]
      confidence_spread: [0.472, 0.133]
      insight: [0.872, 0.115]
      gain: [0.001, 0.01]
      stickiness: [0.129, 0.274]
      lapse: [-1.495, 0.256]
      trust_weight: [0.492, 0.191]
      doubt_weight: [2.915, 0.529]
      contrast_weight: [0.408, 0.424]
      hunch_weight: [0.464, 0.389]
      record_weight: [0.405, 0.365]
      alpha: [-0.432, 0.254]
      first_impression: [1.706, 1.205]
    log_spreads:
      sigma_h: [0.279, 0.133]
      beta0: [-0.359, 0.16]
      heed: [0.374, 0.152]
      confidence: [-0.637, 0.122]
      confidence_spread: [-0.213, 0.119]
      gain: [-0.938, 0.437]
      stickiness: [-0.195, 0.398]
