"""Similarity, outcome gaps, proxy words, intervals and verdicts."""
