"""Getting runs made: in this process, on local cores or on a cluster, and each only once."""
