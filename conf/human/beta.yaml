model: beta
