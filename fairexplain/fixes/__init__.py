"""Proposing, pricing and choosing fixes, training among them."""
