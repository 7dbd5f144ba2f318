"""Many runs of a scenario: over seeds, over variations, and in search of advice."""
