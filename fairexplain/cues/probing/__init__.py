"""Cues that need no data: families of them, and the sentences that they are tried in."""
