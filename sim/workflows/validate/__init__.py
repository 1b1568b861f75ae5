"""`validate`: do a fitted model's people behave like the real ones?"""
