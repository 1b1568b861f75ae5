model: rw
