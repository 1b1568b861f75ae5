model: oracle
