# A classifier with poor, high confidence.
model: classifier
auroc: 0.78
bias: 1.5
