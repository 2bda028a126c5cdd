"""The forms of requests and answers that routes share."""
