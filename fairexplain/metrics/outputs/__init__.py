"""What a model's numbers mean. Each kind of output is one file, and nothing outside this folder tells them apart."""
