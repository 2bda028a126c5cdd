"""Reading what was recorded, and acting on it."""
