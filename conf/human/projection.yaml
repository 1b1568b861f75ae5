model: projection
