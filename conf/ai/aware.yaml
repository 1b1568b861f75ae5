# A classifier that knows when it is wrong (calibrated to Warmsley's round one).
model: classifier
auroc: 0.97
