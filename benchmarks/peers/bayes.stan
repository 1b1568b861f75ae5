// One person's `bayes` model under the `wide` prior, with every percept that drives a choice as a parameter.
data {
  int<lower=0> n_solo;
  vector[n_solo] solo_strength; // difficulty - 1
  array[n_solo] int<lower=0, upper=1> solo_correct;
  int<lower=1> n;
  vector[n] strength;
  array[n] int<lower=0, upper=1> fresh, human_correct, ai_correct, relied;
  real rely_right, rely_wrong, self_right, self_wrong;
}
transformed data {
  // The belief grid is symmetric, so the AI's terms need only its positive half.
  vector[10] half_grid = linspaced_vector(10, 0.1, 1);
  vector[20] grid = append_row(-half_grid, half_grid);
  vector[20] half_square = 0.5 * square(grid);
  vector[n] side = 1 - 2 * to_vector(human_correct);
  vector[n_solo] solo_margin = (1 - 2 * to_vector(solo_correct)) .* solo_strength;
}
parameters {
  real<offset=log(0.4), multiplier=0.45> log_sigma_h;
  real<offset=logit(0.05), multiplier=0.8> logit_alpha;
  real<offset=0.6, multiplier=0.8> beta0;
  real<offset=log(0.18), multiplier=0.5> log_beta1;
  vector<lower=0>[n] magnitude; // of the percept; the person's own answer gives its sign
}
transformed parameters {
  real sigma_h = exp(log_sigma_h);
  real alpha = inv_logit(logit_alpha);
  real beta1 = exp(log_beta1);
}
model {
  vector[n] percept = side .* magnitude;
  vector[n] confidence;
  vector[n] ai_wrong;
  real precision = inv_square(sigma_h);
  vector[20] log_weight_at_zero = -precision * half_square;
  real sigma_ai;
  for (t in 1 : n) {
    if (fresh[t]) {
      sigma_ai = sigma_h;
    }
    vector[20] weight = softmax(log_weight_at_zero + (percept[t] * precision) * grid);
    vector[10] folded = weight[1 : 10] + weight[11 : 20];
    vector[10] scaled = half_grid / (sqrt2() * sigma_ai);
    real slope = -dot_product(folded, scaled .* exp(-square(scaled))) / (sqrt(pi()) * sigma_ai);
    confidence[t] = sum(weight[1 : 10]);
    ai_wrong[t] = 0.5 * dot_product(folded, erfc(scaled));
    real moved = sigma_ai + alpha * (ai_wrong[t] - (1 - ai_correct[t])) / fmin(slope, -1e-12);
    sigma_ai = fmin(fmax(fmin(fmax(moved, 0.8 * sigma_ai), sigma_ai + 0.5), 0.02), 10);
  }
  vector[n] advantage = (rely_right - self_wrong) - (rely_right - rely_wrong) * ai_wrong
                        - (self_right - self_wrong) * confidence;

  log_sigma_h ~ normal(log(0.4), 0.45);
  logit_alpha ~ normal(logit(0.05), 0.8);
  beta0 ~ normal(0.6, 0.8);
  log_beta1 ~ normal(log(0.18), 0.5);
  // A solo percept teaches nothing, so it integrates out exactly.
  target += std_normal_lcdf(solo_margin / sigma_h);
  percept ~ normal(strength, sigma_h);
  relied ~ bernoulli_logit(beta0 + beta1 * advantage);
}
