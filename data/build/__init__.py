"""Scripts that rebuild data/ from its sources. See docs/data.md."""
