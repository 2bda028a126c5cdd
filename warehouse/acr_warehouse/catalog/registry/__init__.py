"""The skill registry, and the crawls that fill it."""
