"""Evidence becomes revisions, summaries and text."""
