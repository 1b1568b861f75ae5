# A classifier with poor, low confidence (calibrated to Warmsley's round one).
model: classifier
auroc: 0.78
bias: -1
