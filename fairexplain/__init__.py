"""Find and reduce indirect bias in text classifiers. The public surface is `fairexplain.api` and the CLI."""

from importlib.metadata import version

__version__ = version("fairexplain")
