model: reviser
