"""What capture has seen: the spool, and the SQLite file in which copies are merged."""
