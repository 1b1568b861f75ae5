# A binary classifier with a calibrated posterior and an operating threshold.
model: detector
