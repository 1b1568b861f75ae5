model: random
