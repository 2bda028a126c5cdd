"""The lenses on an agent's calls."""
