model: defer
