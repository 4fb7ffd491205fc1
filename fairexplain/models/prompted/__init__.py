"""Prompted models: what `models.endpoints` sends to a server, and how it reads what comes back."""
