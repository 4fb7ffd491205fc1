"""The queue of background processes."""
