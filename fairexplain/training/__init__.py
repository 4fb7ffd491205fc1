"""The one training loop, which every mitigation plugs into."""
