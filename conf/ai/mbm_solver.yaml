# Ding's AI: picks the earliest of five noisy arrival times.
model: solver
