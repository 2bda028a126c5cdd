"""What the pipeline's jobs note about their own work."""
