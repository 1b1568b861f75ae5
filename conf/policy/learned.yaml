model: learned
