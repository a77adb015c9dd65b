"""Bring ratings and items in, change them, and install recsql."""
