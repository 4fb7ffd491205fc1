"""Manifests, stored results and the workspace."""
