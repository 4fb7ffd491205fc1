"""Word scores. Each explainer is one file, which imports torch only once it runs."""
