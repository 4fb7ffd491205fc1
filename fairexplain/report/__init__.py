"""Results as words, tables and charts, with a module for each topic."""
