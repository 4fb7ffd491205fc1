"""Measuring models, comparing groups and versions, accounting for gaps, and the gate."""
