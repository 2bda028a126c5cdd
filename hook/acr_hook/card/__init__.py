"""The card at the end of a session, from the ledger alone."""
