"""The lenses on an agent's set-up."""
