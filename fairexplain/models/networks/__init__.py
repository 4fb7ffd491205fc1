"""Hugging Face models: the corner that needs torch."""
