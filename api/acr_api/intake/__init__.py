"""From a request's receipts to a landing file."""
