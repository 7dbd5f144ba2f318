"""Reading what a scenario names, and putting it on the network."""
