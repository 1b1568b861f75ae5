# Written by scripts/rebuild_empirical.py. Each pair is an estimate and its standard error.
bang2022:
  credit: Bang, Moran, Daw and Fleming (2022), Nature Communications 13:4238. MIT
  shift_sd: 0.0
  size: {people: 21, advised: 1260, ai_right: 945}
  centres:
    sigma_h: [-1.085, 0.149]
    handicap: [0.05, 0.062]
    beta0: [0.972, 0.21]
    beta1: [-0.356, 0.284]
    letdown: [-0.641, 0.276]
    bend: [-0.383, 0.127]
    gain: [-0.0, 0.01]
    stickiness: [-0.279, 0.441]
    trust_weight: [-0.912, 0.391]
    projection: [1.123, 0.145]
    first_trust: [0.292, 0.304]
    alpha: [0.334, 0.389]
    first_impression: [0.496, 1.064]
  log_spreads:
    sigma_h: [-0.587, 0.188]
    beta0: [-0.489, 0.22]
    gain: [0.075, 0.221]
    stickiness: [0.015, 0.618]
corvelo2025:
  credit: Corvelo Benz et al., doi 10.5281/zenodo.14727347. ODC-BY
  shift_sd: 0.42
  size: {people: 600, advised: 14400, ai_right: 10521}
  centres:
    sigma_h: [1.938, 0.098]
    handicap: [-1.132, 0.202]
    beta0: [0.022, 0.082]
    heed: [-0.221, 0.161]
    letdown: [-1.546, 0.164]
    bend: [4.842, 0.434]
    confidence: [0.164, 0.02]
    confidence_spread: [0.356, 0.027]
    insight: [-0.002, 0.095]
    ease: [0.921, 0.02]
    gain: [-0.001, 0.01]
    stickiness: [-0.234, 0.369]
    lapse: [0.827, 0.058]
    trust_weight: [-0.206, 0.335]
    projection: [-0.145, 0.075]
    doubt_weight: [-0.164, 0.09]
    contrast_weight: [-1.119, 0.126]
    hunch_weight: [-0.716, 0.346]
    record_weight: [1.202, 0.309]
    first_trust: [-0.068, 0.236]
    alpha: [0.902, 0.293]
    first_impression: [-1.585, 0.947]
    error_correlation: [1.71, 0.03]
  log_spreads:
    sigma_h: [-1.047, 0.253]
    beta0: [0.209, 0.078]
    heed: [-1.438, 1.081]
    confidence: [-0.85, 0.037]
    confidence_spread: [-0.519, 0.038]
    gain: [0.48, 0.173]
    stickiness: [0.528, 0.479]
jaquiery2021_dates:
  credit: Jaquiery (2021), Exploring Social Metacognition, DPhil thesis, Oxford. CC BY 4.0
  shift_sd: 0.37
  size: {people: 214, advised: 8411, ai_right: 5895}
  centres:
    sigma_h: [1.976, 0.126]
    beta0: [0.897, 0.097]
    heed: [1.99, 0.372]
    letdown: [2.23, 0.559]
    confidence: [0.538, 0.05]
    confidence_spread: [-0.424, 0.066]
    insight: [-0.139, 0.183]
    gain: [0.0, 0.01]
    stickiness: [-0.41, 0.254]
    lapse: [0.785, 0.083]
    trust_weight: [-1.329, 0.266]
    doubt_weight: [-0.539, 0.14]
    contrast_weight: [-0.292, 0.151]
    hunch_weight: [1.639, 0.357]
    record_weight: [1.045, 0.356]
    first_trust: [-1.814, 0.489]
    alpha: [0.348, 0.416]
    first_impression: [0.426, 1.402]
    agreement_rate: [1.029, 0.503]
    error_correlation: [0.553, 0.047]
  log_spreads:
    sigma_h: [0.183, 0.085]
    beta0: [-0.086, 0.099]
    heed: [0.912, 0.129]
    confidence: [-0.326, 0.051]
    confidence_spread: [-0.08, 0.054]
    gain: [0.075, 0.196]
    stickiness: [-0.813, 1.004]
jaquiery2021_dots:
  credit: Jaquiery (2021), Exploring Social Metacognition, DPhil thesis, Oxford. CC BY 4.0
  shift_sd: 0.14
  size: {people: 25, advised: 7200, ai_right: 5013}
  centres:
    sigma_h: [0.395, 0.052]
    beta0: [-0.391, 0.272]
    confidence: [-0.238, 0.116]
    confidence_spread: [-0.375, 0.145]
    insight: [0.128, 0.115]
    gain: [0.001, 0.01]
    stickiness: [0.919, 0.402]
    lapse: [-1.076, 0.202]
    trust_weight: [0.998, 0.249]
    doubt_weight: [1.274, 0.394]
    contrast_weight: [0.885, 0.401]
    hunch_weight: [-0.364, 0.238]
    first_trust: [-0.927, 0.178]
    first_impression: [-0.566, 1.674]
    agreement_rate: [-1.193, 0.309]
    error_correlation: [0.032, 0.052]
  log_spreads:
    sigma_h: [-3.055, 1.085]
    beta0: [-0.075, 0.206]
    confidence: [-0.572, 0.149]
    confidence_spread: [-0.36, 0.149]
    gain: [0.304, 0.17]
    stickiness: [0.351, 0.222]
olsen2019:
  credit: Olsen, Roepstorff and Bang (2019), PsyArXiv. MIT
  shift_sd: 0.45
  size: {people: 39, advised: 9360, ai_right: 7000}
  centres:
    sigma_h: [0.3, 0.225]
    beta0: [-0.233, 0.212]
    heed: [0.452, 0.283]
    letdown: [0.547, 0.265]
    confidence: [-0.02, 0.088]
    confidence_spread: [0.472, 0.133]
    insight: [0.874, 0.11]
    gain: [0.001, 0.01]
    stickiness: [0.172, 0.268]
    lapse: [-1.862, 0.296]
    trust_weight: [0.398, 0.171]
    doubt_weight: [2.862, 0.496]
    contrast_weight: [0.324, 0.395]
    hunch_weight: [0.427, 0.376]
    record_weight: [0.298, 0.339]
    first_trust: [-0.846, 0.445]
    alpha: [-0.412, 0.228]
    first_impression: [1.199, 0.966]
    error_correlation: [-0.022, 0.051]
  log_spreads:
    sigma_h: [0.281, 0.133]
    beta0: [-0.334, 0.15]
    heed: [0.339, 0.158]
    confidence: [-0.637, 0.122]
    confidence_spread: [-0.214, 0.119]
    gain: [-0.723, 0.34]
    stickiness: [-0.209, 0.398]
