"""Brings the hosts' transcripts into the ledger."""
