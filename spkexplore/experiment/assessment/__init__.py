"""From a requirement to a verdict, at a threshold that is set once. See docs/assess.md."""
