model: bayes
