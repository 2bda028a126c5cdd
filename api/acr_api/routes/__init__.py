"""Each module in these folders has a `router`, which the app mounts."""
