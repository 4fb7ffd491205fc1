"""Whole tasks: explain, audit, retrain, sweep, build a study."""
