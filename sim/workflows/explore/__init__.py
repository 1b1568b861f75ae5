"""The page that `trustsim explore` serves."""
