model: averager
