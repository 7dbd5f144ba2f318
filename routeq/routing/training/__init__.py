"""Training in a made-up world. It keeps a model of its own, and leaves the router's alone."""
