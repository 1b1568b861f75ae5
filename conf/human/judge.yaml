model: judge
