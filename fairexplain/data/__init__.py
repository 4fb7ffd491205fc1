"""Tables, splits, words and the texts that the project writes itself."""
