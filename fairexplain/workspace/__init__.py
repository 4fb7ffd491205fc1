"""Keeping studies, adding to them, and the jobs that do so."""
