"""Heatmaps, tables, charts and the report, shared by pages, the CLI and notebooks."""
