"""What the network publishes: nothing here is under the floor."""
