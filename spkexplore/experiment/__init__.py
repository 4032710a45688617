"""A corpus, a condition and a system give a result."""
