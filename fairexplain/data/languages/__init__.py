"""A language is one folder of lists here. docs/languages.md describes its files."""
