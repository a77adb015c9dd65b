"""Run a plan in bounded memory."""
