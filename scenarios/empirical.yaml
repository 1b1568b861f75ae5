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
    sigma_h: [2.262, 0.218]
    handicap: [-8.344, 1.404]
    beta0: [-0.495, 0.129]
    heed: [-0.14, 0.135]
    letdown: [-1.064, 0.37]
    bend: [1.62, 0.098]
    confidence: [0.166, 0.02]
    confidence_spread: [0.354, 0.027]
    insight: [-0.055, 0.099]
    ease: [0.932, 0.024]
    gain: [-0.001, 0.01]
    stickiness: [-0.111, 0.393]
    lapse: [0.789, 0.055]
    trust_weight: [0.188, 0.632]
    projection: [-0.09, 0.103]
    doubt_weight: [-0.128, 0.107]
    contrast_weight: [-1.158, 0.171]
    hunch_weight: [-0.902, 0.433]
    record_weight: [1.376, 0.406]
    alpha: [0.687, 0.528]
    first_impression: [-10.727, 3.091]
    error_correlation: [1.717, 0.029]
  log_spreads:
    sigma_h: [-0.531, 0.148]
    beta0: [0.097, 0.11]
    heed: [-1.054, 1.283]
    confidence: [-0.85, 0.037]
    confidence_spread: [-0.521, 0.038]
    gain: [0.603, 0.129]
    stickiness: [-0.012, 0.939]
jaquiery2021_dates:
  credit: Jaquiery (2021), Exploring Social Metacognition, DPhil thesis, Oxford. CC BY 4.0
  shift_sd: 0.28
  size: {people: 214, advised: 8411, ai_right: 5895}
  centres:
    sigma_h: [1.946, 0.135]
    beta0: [0.393, 0.096]
    heed: [2.042, 0.375]
    letdown: [2.186, 0.648]
    confidence: [0.538, 0.05]
    confidence_spread: [-0.424, 0.066]
    insight: [-0.125, 0.234]
    gain: [0.0, 0.01]
    stickiness: [-0.368, 0.268]
    lapse: [0.774, 0.078]
    trust_weight: [-1.689, 0.483]
    doubt_weight: [-0.669, 0.192]
    contrast_weight: [-0.195, 0.188]
    hunch_weight: [1.708, 0.41]
    record_weight: [1.116, 0.42]
    alpha: [0.625, 0.527]
    first_impression: [1.794, 2.018]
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
    lapse: [-1.727, 0.266]
    trust_weight: [0.45, 0.193]
    doubt_weight: [2.845, 0.523]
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
