"""Whose time it was: the rule for one call, the shares of a session, and what followed a failure."""
