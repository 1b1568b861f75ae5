model: extended
