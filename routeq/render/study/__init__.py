"""A study on a page and in words."""
