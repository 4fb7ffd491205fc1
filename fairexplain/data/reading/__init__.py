"""One reader for each kind of table. tables.py chooses among them."""
