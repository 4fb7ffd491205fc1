"""Refitting a model's last layer, to narrow a gap and the push of cues."""
