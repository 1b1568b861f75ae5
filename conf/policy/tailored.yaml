model: tailored
