"""Finds incidents in the network's figures, and tells their subscribers."""
