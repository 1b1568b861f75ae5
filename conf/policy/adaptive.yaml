model: adaptive
