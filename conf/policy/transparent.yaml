model: transparent
