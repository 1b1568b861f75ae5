# Ding's Multi-Ball Motion task: one block of 100 trials.
{}
