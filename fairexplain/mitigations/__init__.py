"""The ways of training a model to lean less. Each is one file, which imports torch only once it trains."""
