"""Other people's programs, which tests profile or read profd's output with."""
