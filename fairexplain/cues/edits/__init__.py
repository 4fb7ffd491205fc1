"""The edits that test behaviour. Each kind is one file, and each edit has a placebo."""
