"""One training loop, and the mitigations that plug into it."""
