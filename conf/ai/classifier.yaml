# A classifier with calibrated confidence.
model: classifier
