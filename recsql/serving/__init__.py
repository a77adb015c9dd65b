"""Fit models, and answer for one user or many."""
