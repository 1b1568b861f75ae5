model: fixed
