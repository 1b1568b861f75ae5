# Written by scripts/rebuild_empirical.py. Each pair is an estimate and its standard error.
bang2022:
  credit: Bang, Moran, Daw and Fleming (2022), Nature Communications 13:4238. MIT
  shift_sd: 0.0
  size: {people: 21, advised: 1260, ai_right: 945}
  centres:
    sigma_h: [-1.052, 0.148]
    handicap: [0.022, 0.128]
    beta0: [0.581, 0.199]
    beta1: [-0.615, 0.342]
    letdown: [0.301, 0.346]
    bend: [-0.664, 0.284]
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
  shift_sd: 0.42
  size: {people: 600, advised: 14400, ai_right: 10521}
  centres:
    sigma_h: [2.237, 0.218]
    handicap: [-8.023, 1.407]
    beta0: [-0.458, 0.116]
    heed: [-0.152, 0.132]
    letdown: [-1.044, 0.375]
    bend: [1.612, 0.098]
    confidence: [0.166, 0.02]
    confidence_spread: [0.354, 0.027]
    insight: [-0.048, 0.1]
    ease: [0.931, 0.024]
    gain: [-0.001, 0.01]
    stickiness: [-0.101, 0.39]
    lapse: [0.794, 0.055]
    trust_weight: [0.058, 0.613]
    projection: [-0.085, 0.102]
    doubt_weight: [-0.128, 0.108]
    contrast_weight: [-1.175, 0.174]
    hunch_weight: [-0.949, 0.436]
    record_weight: [1.339, 0.404]
    alpha: [0.718, 0.529]
    first_impression: [-10.469, 3.021]
    error_correlation: [1.717, 0.029]
  log_spreads:
    sigma_h: [-0.524, 0.146]
    beta0: [0.103, 0.108]
    heed: [-1.286, 1.404]
    confidence: [-0.85, 0.037]
    confidence_spread: [-0.521, 0.038]
    gain: [0.59, 0.136]
    stickiness: [0.034, 0.914]
jaquiery2021_dates:
  credit: Jaquiery (2021), Exploring Social Metacognition, DPhil thesis, Oxford. CC BY 4.0
  shift_sd: 0.28
  size: {people: 214, advised: 8411, ai_right: 5895}
  centres:
    sigma_h: [1.946, 0.136]
    beta0: [0.393, 0.096]
    heed: [2.042, 0.375]
    letdown: [2.176, 0.644]
    confidence: [0.538, 0.05]
    confidence_spread: [-0.424, 0.066]
    insight: [-0.125, 0.234]
    gain: [0.0, 0.01]
    stickiness: [-0.368, 0.268]
    lapse: [0.774, 0.078]
    trust_weight: [-1.689, 0.483]
    doubt_weight: [-0.668, 0.19]
    contrast_weight: [-0.194, 0.187]
    hunch_weight: [1.708, 0.41]
    record_weight: [1.115, 0.419]
    alpha: [0.625, 0.526]
    first_impression: [1.793, 2.017]
    agreement_rate: [1.427, 0.662]
    error_correlation: [0.552, 0.046]
  log_spreads:
    sigma_h: [0.158, 0.089]
    beta0: [-0.071, 0.102]
    heed: [0.897, 0.124]
    confidence: [-0.327, 0.051]
    confidence_spread: [-0.079, 0.054]
    gain: [0.138, 0.18]
    stickiness: [-0.97, 1.076]
jaquiery2021_dots:
  credit: Jaquiery (2021), Exploring Social Metacognition, DPhil thesis, Oxford. CC BY 4.0
  shift_sd: 0.13
  size: {people: 25, advised: 7200, ai_right: 5013}
  centres:
    sigma_h: [0.39, 0.051]
    beta0: [-2.096, 0.349]
    confidence: [-0.238, 0.116]
    confidence_spread: [-0.375, 0.144]
    insight: [0.133, 0.118]
    gain: [0.001, 0.01]
    stickiness: [0.755, 0.378]
    lapse: [-1.037, 0.249]
    trust_weight: [-1.158, 1.045]
    doubt_weight: [1.045, 0.652]
    contrast_weight: [1.389, 0.47]
    hunch_weight: [-0.313, 0.283]
    agreement_rate: [0.033, 0.739]
    error_correlation: [0.032, 0.052]
  log_spreads:
    sigma_h: [-3.108, 1.089]
    beta0: [0.304, 0.193]
    confidence: [-0.572, 0.149]
    confidence_spread: [-0.36, 0.149]
    gain: [0.154, 0.189]
    stickiness: [0.277, 0.231]
olsen2019:
  credit: Olsen, Roepstorff and Bang (2019), PsyArXiv. MIT
  shift_sd: 0.43
  size: {people: 39, advised: 9360, ai_right: 7000}
  centres:
    sigma_h: [0.299, 0.224]
    beta0: [-1.188, 0.214]
    heed: [0.457, 0.279]
    letdown: [0.566, 0.278]
    confidence: [-0.02, 0.088]
    confidence_spread: [0.472, 0.133]
    insight: [0.872, 0.115]
    gain: [0.001, 0.01]
    stickiness: [0.133, 0.271]
    lapse: [-1.727, 0.267]
    trust_weight: [0.45, 0.193]
    doubt_weight: [2.841, 0.521]
    contrast_weight: [0.311, 0.413]
    hunch_weight: [0.47, 0.382]
    record_weight: [0.325, 0.354]
    alpha: [-0.427, 0.255]
    first_impression: [1.73, 1.211]
    error_correlation: [-0.022, 0.051]
  log_spreads:
    sigma_h: [0.278, 0.132]
    beta0: [-0.371, 0.161]
    heed: [0.332, 0.153]
    confidence: [-0.637, 0.122]
    confidence_spread: [-0.213, 0.119]
    gain: [-0.938, 0.454]
    stickiness: [-0.219, 0.414]
