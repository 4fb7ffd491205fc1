"""Making studies and adding to them: the tasks behind jobs."""
