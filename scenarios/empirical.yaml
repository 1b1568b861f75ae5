# Written by scripts/rebuild_empirical.py. Each pair is an estimate and its standard error.
bang2022:
  credit: Bang, Moran, Daw and Fleming (2022), Nature Communications 13:4238. MIT
  shift_sd: 0.0
  size: {people: 21, advised: 1260, ai_right: 945}
  centres:
    sigma_h: [-1.052, 0.148]
    handicap: [0.022, 0.125]
    beta0: [0.577, 0.19]
    beta1: [-0.611, 0.337]
    letdown: [0.291, 0.309]
    bend: [-0.665, 0.281]
    gain: [-0.0, 0.01]
    stickiness: [-0.309, 0.44]
    trust_weight: [-1.057, 0.516]
    projection: [1.113, 0.153]
    alpha: [0.197, 0.475]
    first_impression: [0.676, 2.185]
  log_spreads:
    sigma_h: [-0.596, 0.188]
    beta0: [-0.474, 0.224]
    gain: [0.063, 0.227]
    stickiness: [0.008, 0.59]
corvelo2025:
  credit: Corvelo Benz et al., doi 10.5281/zenodo.14727347. ODC-BY
  shift_sd: 0.42
  size: {people: 600, advised: 14400, ai_right: 10521}
  centres:
    sigma_h: [2.28, 0.242]
    handicap: [-20.325, 2.535]
    beta0: [-0.495, 0.102]
    heed: [-0.146, 0.141]
    letdown: [-1.061, 0.308]
    bend: [1.619, 0.097]
    confidence: [0.166, 0.02]
    confidence_spread: [0.354, 0.027]
    insight: [-0.05, 0.087]
    ease: [0.93, 0.02]
    gain: [-0.001, 0.01]
    stickiness: [-0.05, 0.388]
    lapse: [0.793, 0.055]
    trust_weight: [0.103, 0.509]
    projection: [-0.119, 0.088]
    doubt_weight: [-0.128, 0.096]
    contrast_weight: [-1.159, 0.147]
    hunch_weight: [-0.821, 0.352]
    record_weight: [1.316, 0.347]
    alpha: [0.7, 0.434]
    first_impression: [-6.296, 2.261]
    error_correlation: [1.716, 0.029]
  log_spreads:
    sigma_h: [-0.5, 0.131]
    beta0: [0.079, 0.111]
    heed: [-1.116, 1.221]
    confidence: [-0.85, 0.037]
    confidence_spread: [-0.522, 0.038]
    gain: [0.506, 0.142]
    stickiness: [0.06, 0.897]
jaquiery2021_dates:
  credit: Jaquiery (2021), Exploring Social Metacognition, DPhil thesis, Oxford. CC BY 4.0
  shift_sd: 0.32
  size: {people: 214, advised: 8411, ai_right: 5895}
  centres:
    sigma_h: [1.94, 0.134]
    beta0: [0.38, 0.087]
    heed: [2.035, 0.371]
    letdown: [1.699, 0.474]
    confidence: [0.538, 0.05]
    confidence_spread: [-0.424, 0.066]
    insight: [-0.136, 0.191]
    gain: [0.0, 0.01]
    stickiness: [-0.372, 0.266]
    lapse: [0.773, 0.076]
    trust_weight: [-1.536, 0.433]
    doubt_weight: [-0.665, 0.154]
    contrast_weight: [-0.197, 0.164]
    hunch_weight: [1.602, 0.363]
    record_weight: [1.104, 0.364]
    alpha: [0.585, 0.473]
    first_impression: [1.693, 1.921]
    agreement_rate: [1.264, 0.59]
    error_correlation: [0.552, 0.046]
  log_spreads:
    sigma_h: [0.156, 0.088]
    beta0: [-0.072, 0.102]
    heed: [0.895, 0.124]
    confidence: [-0.326, 0.051]
    confidence_spread: [-0.079, 0.054]
    gain: [0.14, 0.181]
    stickiness: [-0.979, 1.077]
jaquiery2021_dots:
  credit: Jaquiery (2021), Exploring Social Metacognition, DPhil thesis, Oxford. CC BY 4.0
  shift_sd: 0.13
  size: {people: 25, advised: 7200, ai_right: 5013}
  centres:
    sigma_h: [0.39, 0.051]
    beta0: [-2.062, 0.329]
    confidence: [-0.238, 0.116]
    confidence_spread: [-0.375, 0.144]
    insight: [0.131, 0.116]
    gain: [0.001, 0.01]
    stickiness: [0.756, 0.377]
    lapse: [-1.031, 0.246]
    trust_weight: [-1.037, 0.921]
    doubt_weight: [0.92, 0.548]
    contrast_weight: [1.366, 0.436]
    hunch_weight: [-0.314, 0.276]
    agreement_rate: [0.029, 0.699]
    error_correlation: [0.032, 0.052]
  log_spreads:
    sigma_h: [-3.106, 1.089]
    beta0: [0.3, 0.188]
    confidence: [-0.572, 0.149]
    confidence_spread: [-0.36, 0.149]
    gain: [0.154, 0.191]
    stickiness: [0.277, 0.231]
olsen2019:
  credit: Olsen, Roepstorff and Bang (2019), PsyArXiv. MIT
  shift_sd: 0.43
  size: {people: 39, advised: 9360, ai_right: 7000}
  centres:
    sigma_h: [0.299, 0.224]
    beta0: [-1.184, 0.197]
    heed: [0.457, 0.278]
    letdown: [0.551, 0.249]
    confidence: [-0.02, 0.088]
    confidence_spread: [0.472, 0.133]
    insight: [0.872, 0.111]
    gain: [0.001, 0.01]
    stickiness: [0.134, 0.27]
    lapse: [-1.727, 0.266]
    trust_weight: [0.45, 0.188]
    doubt_weight: [2.788, 0.498]
    contrast_weight: [0.31, 0.399]
    hunch_weight: [0.469, 0.373]
    record_weight: [0.322, 0.345]
    alpha: [-0.424, 0.247]
    first_impression: [1.7, 1.186]
    error_correlation: [-0.022, 0.051]
  log_spreads:
    sigma_h: [0.278, 0.132]
    beta0: [-0.373, 0.161]
    heed: [0.332, 0.153]
    confidence: [-0.637, 0.122]
    confidence_spread: [-0.214, 0.119]
    gain: [-0.944, 0.456]
    stickiness: [-0.219, 0.414]
