"""One module for each host, named as the host is. Its `SYNTAX` is an `acr_sdk.allow.syntax.Syntax`."""
