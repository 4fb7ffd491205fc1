"""Running models on a table, for the facts that audits are made from."""
