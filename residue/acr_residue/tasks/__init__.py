"""The life of an observation, from begin to verify."""
