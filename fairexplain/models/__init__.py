"""Opening, wrapping, running and explaining predictors. Only `networks` imports torch."""
