"""What the product asks of a model, and the models that need no torch."""
