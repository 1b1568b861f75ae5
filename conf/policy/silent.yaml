model: silent
