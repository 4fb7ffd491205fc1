"""Word scores from attention, occlusion and gradients, and how faithful they are."""
