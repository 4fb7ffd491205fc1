"""The ways to retrain, and a run's settings."""
