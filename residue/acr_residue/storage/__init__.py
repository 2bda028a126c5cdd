"""The encrypted store, and the handles that open it."""
