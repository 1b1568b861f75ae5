# Each parameter drawn from its declared prior, for recovery studies.
stakes: 80
source: priors
