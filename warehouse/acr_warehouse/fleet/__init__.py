"""The whole fleet, for its operator: figures by group, advice, and a weekly digest. It ranks no person."""
