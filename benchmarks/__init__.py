"""Measurements that take minutes, and the page of results that they feed."""
