model: combine
