# Written by scripts/rebuild_empirical.py. Each pair is an estimate and its standard error.
priors:
  sigma_h: {dist: lognormal, median: 0.8, sd: 0.65}
  beta0: {dist: normal, mean: -0.6, sd: 1.2}
  beta1: {dist: lognormal, median: 0.08, sd: 0.7}
  heed: {dist: normal, mean: 6, sd: 3.5}
  letdown: {dist: lognormal, median: 2, sd: 0.8}
  confidence: {dist: normal, mean: 0.72, sd: 0.15}
  confidence_spread: {dist: lognormal, median: 0.1, sd: 0.6}
  insight: {dist: normal, mean: 0.35, sd: 0.25}
  ease: {dist: normal, mean: 1.5, sd: 2}
  gain: {dist: lognormal, median: 1, sd: 0.5}
  stickiness: {dist: normal, mean: 0.4, sd: 0.6}
  lapse: {dist: logitnormal, median: 0.005, sd: 1.5}
  complacency: {dist: normal, mean: 0.3, sd: 0.7}
  anchoring: {dist: normal, mean: 0, sd: 1}
  persuasion: {dist: normal, mean: 0.4, sd: 1}
  trust_weight: {dist: lognormal, median: 0.5, sd: 0.6}
  reputation_weight: {dist: normal, mean: 1, sd: 1}
  agreement_weight: {dist: normal, mean: 1.5, sd: 1.2}
  levelling: {dist: lognormal, median: 2, sd: 0.8}
  habituation: {dist: normal, mean: 0.25, sd: 0.3}
  projection: {dist: normal, mean: 0, sd: 2}
  doubt_weight: {dist: normal, mean: 3, sd: 3}
  contrast_weight: {dist: normal, mean: 0.5, sd: 0.4}
  hunch_weight: {dist: normal, mean: 0.3, sd: 0.4}
  record_weight: {dist: normal, mean: 1.5, sd: 1.5}
  alpha: {dist: logitnormal, median: 0.08, sd: 0.8}
studies:
  bang2022:
    credit: Bang, Moran, Daw and Fleming (2022), Nature Communications 13:4238. MIT
    size: {people: 21, advised: 1260, ai_right: 945}
    shift_sd: 0.0
    centres:
      sigma_h: [-1.04, 0.149]
      beta0: [0.885, 0.253]
      beta1: [-0.702, 0.355]
      letdown: [0.248, 0.972]
      gain: [0.0, 0.01]
      stickiness: [-0.323, 0.453]
      complacency: [1.637, 1.17]
      trust_weight: [-2.089, 0.78]
      reputation_weight: [-0.07, 0.449]
      projection: [1.165, 0.148]
      alpha: [-0.29, 1.191]
    log_spreads:
      sigma_h: [-0.611, 0.209]
      beta0: [-0.503, 0.244]
      gain: [0.075, 0.23]
      stickiness: [0.27, 0.64]
  corvelo2025:
    credit: Corvelo Benz et al., doi 10.5281/zenodo.14727347. ODC-BY
    size: {people: 600, advised: 14400, ai_right: 10521}
    shift_sd: 0.25
    centres:
      sigma_h: [0.685, 0.103]
      beta0: [-0.12, 0.226]
      heed: [0.303, 0.316]
      letdown: [-1.229, 0.842]
      confidence: [0.192, 0.02]
      confidence_spread: [0.286, 0.032]
      insight: [-0.596, 0.073]
      ease: [0.348, 0.023]
      gain: [0.0, 0.01]
      stickiness: [0.14, 0.45]
      lapse: [0.733, 0.054]
      complacency: [1.666, 0.719]
      trust_weight: [-0.695, 0.83]
      reputation_weight: [-1.008, 0.786]
      agreement_weight: [0.012, 0.586]
      levelling: [2.41, 0.648]
      habituation: [1.927, 1.13]
      projection: [0.504, 0.101]
      doubt_weight: [-0.169, 0.123]
      contrast_weight: [-1.258, 0.183]
      hunch_weight: [-0.758, 0.203]
      record_weight: [1.248, 0.395]
      alpha: [1.243, 1.099]
    log_spreads:
      sigma_h: [-0.02, 0.057]
      beta0: [-0.003, 0.153]
      heed: [-0.737, 0.631]
      confidence: [-0.969, 0.042]
      confidence_spread: [-0.358, 0.036]
      gain: [0.562, 0.194]
      stickiness: [1.972, 1.027]
  dhuliawala2023:
    credit: Dhuliawala et al. (2023), EMNLP
    size: {people: 297, advised: 17820, ai_right: 11836}
    shift_sd: 0.28
    centres:
      sigma_h: [-0.389, 0.133]
      heed: [2.124, 0.175]
      letdown: [0.858, 0.409]
      gain: [0.0, 0.01]
      stickiness: [0.269, 0.437]
      complacency: [1.241, 0.855]
      trust_weight: [0.582, 0.303]
      reputation_weight: [3.729, 1.03]
      levelling: [2.933, 0.132]
      habituation: [1.831, 0.204]
      hunch_weight: [-0.878, 0.266]
      alpha: [1.47, 0.476]
    log_spreads:
      sigma_h: [-0.019, 0.115]
      heed: [0.701, 0.072]
      gain: [-2.12, 0.447]
      stickiness: [1.63, 0.566]
  glickman2025:
    credit: Glickman and Sharot (2025), Nature Human Behaviour
    size: {people: 100, advised: 30000, ai_right: 19450}
    shift_sd: 0.0
    centres:
      sigma_h: [1.409, 0.051]
      beta0: [-0.48, 0.136]
      gain: [0.0, 0.01]
      stickiness: [0.192, 0.186]
      lapse: [-0.366, 0.064]
      complacency: [-0.06, 0.229]
      agreement_weight: [1.036, 0.614]
      hunch_weight: [-0.468, 0.113]
    log_spreads:
      sigma_h: [-1.333, 0.212]
      beta0: [0.139, 0.105]
      gain: [-0.907, 0.46]
      stickiness: [0.138, 0.195]
  he2025_images:
    credit: He et al., arXiv:2509.25844. MIT
    size: {people: 510, advised: 5100, ai_right: 2550}
    shift_sd: 0.56
    centres:
      sigma_h: [1.619, 0.452]
      heed: [-0.75, 0.171]
      gain: [0.0, 0.01]
      stickiness: [-1.741, 1.482]
      levelling: [-2.919, 1.427]
      habituation: [1.559, 0.726]
      hunch_weight: [2.313, 0.881]
    log_spreads:
      sigma_h: [-1.234, 0.588]
      heed: [-0.077, 0.205]
      gain: [0.288, 1.143]
      stickiness: [-0.288, 100.0]
  he2025_loans:
    credit: He, Aishwarya and Gadiraju (2025), IUI
    size: {people: 306, advised: 3060, ai_right: 2142}
    shift_sd: 0.22
    centres:
      sigma_h: [2.174, 0.517]
      beta0: [-0.579, 0.299]
      confidence: [1.268, 0.067]
      confidence_spread: [-0.195, 0.058]
      insight: [0.397, 0.673]
      gain: [0.0, 0.01]
      stickiness: [0.871, 0.914]
      lapse: [1.304, 0.164]
      complacency: [0.139, 1.15]
      persuasion: [0.835, 0.31]
      agreement_weight: [-1.326, 0.914]
      doubt_weight: [0.026, 0.25]
      contrast_weight: [-0.872, 0.301]
      hunch_weight: [0.068, 0.742]
    log_spreads:
      sigma_h: [-1.974, 0.612]
      beta0: [-0.062, 0.238]
      confidence: [-0.461, 0.05]
      confidence_spread: [-0.303, 0.087]
      gain: [0.264, 0.866]
      stickiness: [-0.288, 100.0]
  ibrahim2023:
    credit: AAMAS 2023; github.com/x-labs-xyz/aamas23-factual-counterfactual-explanations
    size: {people: 558, advised: 10812, ai_right: 7653}
    shift_sd: 0.88
    centres:
      sigma_h: [3.659, 0.364]
      heed: [2.803, 0.608]
      gain: [0.0, 0.01]
      stickiness: [3.305, 0.445]
      complacency: [2.321, 0.666]
      persuasion: [-1.053, 0.349]
      levelling: [-1.27, 1.204]
      habituation: [-0.249, 0.742]
      hunch_weight: [0.092, 0.806]
    log_spreads:
      sigma_h: [-1.264, 0.769]
      heed: [-1.232, 0.712]
      gain: [-1.465, 0.557]
      stickiness: [-0.288, 100.0]
  jaquiery2021_dates:
    credit: Jaquiery (2021), Exploring Social Metacognition, DPhil thesis, Oxford. CC BY 4.0
    size: {people: 214, advised: 8411, ai_right: 5895}
    shift_sd: 0.34
    centres:
      sigma_h: [1.934, 0.214]
      beta0: [0.325, 0.129]
      heed: [1.878, 0.408]
      letdown: [2.276, 1.126]
      confidence: [0.727, 0.054]
      confidence_spread: [-0.422, 0.058]
      insight: [-0.241, 0.19]
      gain: [0.0, 0.01]
      stickiness: [-0.288, 0.266]
      lapse: [0.77, 0.067]
      complacency: [0.777, 0.349]
      trust_weight: [-1.782, 0.746]
      reputation_weight: [-0.309, 0.597]
      agreement_weight: [-1.205, 0.41]
      levelling: [-2.344, 0.876]
      habituation: [-1.108, 0.343]
      doubt_weight: [-0.638, 0.179]
      contrast_weight: [-0.257, 0.165]
      hunch_weight: [0.64, 0.233]
      record_weight: [0.768, 0.433]
      alpha: [1.18, 1.044]
    log_spreads:
      sigma_h: [0.182, 0.125]
      beta0: [-0.192, 0.136]
      heed: [0.786, 0.25]
      confidence: [-0.333, 0.053]
      confidence_spread: [-0.079, 0.054]
      gain: [0.054, 0.243]
      stickiness: [-0.654, 0.755]
  jaquiery2021_dots:
    credit: Jaquiery (2021), Exploring Social Metacognition, DPhil thesis, Oxford. CC BY 4.0
    size: {people: 25, advised: 7200, ai_right: 5013}
    shift_sd: 0.0
    centres:
      sigma_h: [0.391, 0.056]
      beta0: [-2.176, 0.353]
      confidence: [-0.248, 0.109]
      confidence_spread: [-0.383, 0.142]
      insight: [0.124, 0.11]
      gain: [0.0, 0.01]
      stickiness: [0.791, 0.397]
      lapse: [-1.072, 0.218]
      complacency: [0.499, 0.428]
      agreement_weight: [1.005, 0.76]
      doubt_weight: [1.436, 0.703]
      contrast_weight: [2.125, 0.53]
      hunch_weight: [-0.348, 0.161]
    log_spreads:
      sigma_h: [-2.532, 0.422]
      beta0: [0.357, 0.227]
      confidence: [-0.608, 0.138]
      confidence_spread: [-0.376, 0.145]
      gain: [0.038, 0.195]
      stickiness: [0.412, 0.287]
  lu2021:
    credit: Lu and Yin (2021), CHI
    size: {people: 703, advised: 17874, ai_right: 13155}
    shift_sd: 0.46
    centres:
      sigma_h: [-0.089, 0.096]
      beta0: [-0.304, 0.091]
      gain: [0.0, 0.01]
      stickiness: [2.277, 0.152]
      lapse: [2.037, 0.068]
      complacency: [0.366, 0.362]
      agreement_weight: [-1.239, 0.299]
      hunch_weight: [-0.877, 0.148]
    log_spreads:
      sigma_h: [-0.661, 0.055]
      beta0: [-0.673, 0.106]
      gain: [-1.614, 0.528]
      stickiness: [0.668, 0.118]
  lu2022:
    credit: Lu, Li, Wang and Yin (2022), CSCW
    size: {people: 1646, advised: 10171, ai_right: 7679}
    centres:
      sigma_h: [2.094, 0.503]
      beta0: [-0.179, 0.228]
      gain: [0.0, 0.01]
      stickiness: [1.86, 0.518]
      lapse: [1.402, 0.098]
      complacency: [1.903, 1.275]
      anchoring: [-0.646, 0.264]
      agreement_weight: [-1.8, 1.2]
      hunch_weight: [-1.032, 0.405]
    log_spreads:
      sigma_h: [-0.293, 0.344]
      beta0: [0.325, 0.083]
      gain: [-1.159, 0.781]
      stickiness: [-0.288, 100.0]
  nguyen2022:
    credit: Nguyen, Taesiri and Nguyen (2022), NeurIPS. MIT
    size: {people: 722, advised: 21660, ai_right: 10874}
    shift_sd: 0.58
    centres:
      sigma_h: [-0.738, 0.139]
      heed: [-0.596, 0.044]
      gain: [0.0, 0.01]
      stickiness: [1.514, 0.183]
      complacency: [-1.054, 0.316]
      persuasion: [0.4, 0.098]
      levelling: [-1.461, 0.505]
      habituation: [0.174, 0.286]
      hunch_weight: [0.711, 0.248]
    log_spreads:
      sigma_h: [-2.799, 0.349]
      heed: [-1.881, 0.231]
      gain: [-2.158, 0.376]
      stickiness: [-1.229, 0.647]
  olsen2019:
    credit: Olsen, Roepstorff and Bang (2019), PsyArXiv. MIT
    size: {people: 39, advised: 9360, ai_right: 7000}
    shift_sd: 0.0
    centres:
      sigma_h: [0.299, 0.239]
      beta0: [-0.952, 0.218]
      heed: [1.203, 0.493]
      letdown: [-0.433, 1.04]
      confidence: [-0.135, 0.09]
      confidence_spread: [0.476, 0.143]
      insight: [0.828, 0.101]
      gain: [0.0, 0.01]
      stickiness: [0.182, 0.266]
      lapse: [-1.572, 0.263]
      complacency: [-0.707, 0.45]
      trust_weight: [-0.826, 0.596]
      reputation_weight: [1.808, 0.536]
      agreement_weight: [-2.314, 0.823]
      levelling: [-0.668, 0.701]
      habituation: [-1.721, 1.275]
      doubt_weight: [2.592, 0.49]
      contrast_weight: [0.661, 0.436]
      hunch_weight: [-0.016, 0.198]
      record_weight: [0.117, 0.411]
      alpha: [1.507, 1.145]
    log_spreads:
      sigma_h: [0.277, 0.143]
      beta0: [-0.455, 0.179]
      heed: [0.639, 0.191]
      confidence: [-0.653, 0.126]
      confidence_spread: [-0.211, 0.124]
      gain: [-0.83, 0.267]
      stickiness: [-0.254, 0.383]
  strickland2021:
    credit: Strickland et al. (2021), Psychological Science
    size: {people: 24, advised: 28800, ai_right: 25920}
    centres:
      sigma_h: [-1.446, 0.17]
      gain: [0.0, 0.01]
      stickiness: [1.836, 0.814]
      complacency: [1.763, 1.066]
      hunch_weight: [2.909, 0.388]
    log_spreads:
      sigma_h: [-0.242, 0.205]
      gain: [0.039, 0.62]
      stickiness: [2.451, 1.227]
  zhang2023:
    credit: Zhang (2023), PsyArXiv b53vn. MIT
    size: {people: 118, advised: 2823, ai_right: 1807}
    shift_sd: 0.0
    centres:
      sigma_h: [0.744, 0.131]
      beta0: [-0.651, 0.288]
      letdown: [0.47, 0.89]
      confidence: [-0.46, 0.149]
      confidence_spread: [1.912, 0.164]
      insight: [1.182, 0.314]
      gain: [0.0, 0.01]
      stickiness: [0.376, 0.514]
      lapse: [0.024, 0.175]
      complacency: [-0.305, 0.875]
      persuasion: [0.113, 0.278]
      trust_weight: [-0.675, 0.793]
      reputation_weight: [0.652, 0.983]
      agreement_weight: [0.724, 1.043]
      doubt_weight: [-0.12, 0.173]
      contrast_weight: [-0.72, 0.348]
      hunch_weight: [1.355, 0.365]
      record_weight: [0.486, 0.663]
      alpha: [2.205, 1.247]
    log_spreads:
      sigma_h: [-0.366, 0.149]
      beta0: [-0.069, 0.243]
      confidence: [0.323, 0.093]
      confidence_spread: [0.567, 0.079]
      gain: [-0.267, 0.335]
      stickiness: [0.613, 1.158]
