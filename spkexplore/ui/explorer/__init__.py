"""The pieces of the Explorer page."""
