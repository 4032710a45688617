"""File formats: score tables, exports and reports."""
