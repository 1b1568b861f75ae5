# Fits each study with lme4::glmer at its defaults, and prints the Wald z of x and the processor seconds.
# Rscript glmer.R FORMULA FILE...
suppressMessages(library(lme4))
arguments <- commandArgs(trailingOnly = TRUE)
# R loads code on first use, which would be charged to the first study.
invisible(summary(glmer(cbind(incidence, size - incidence) ~ period + (1 | herd), cbpp, family = binomial)))
for (file in arguments[-1]) {
  trials <- read.csv(file)
  timing <- system.time(z <- suppressMessages(suppressWarnings({
    fit <- glmer(as.formula(arguments[1]), trials, family = binomial)
    coef(summary(fit))["x", "z value"]
  })))
  cat(sprintf("%s,%.4f,%.3f\n", sub("\\.csv$", "", basename(file)), z, sum(timing[1:2])))
  flush(stdout())
}
