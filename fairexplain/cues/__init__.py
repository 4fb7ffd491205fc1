"""What a table says of its groups, with no model: cues, placebos, and the edits made with them."""
