"""What a router has been told, and the file that keeps it."""
