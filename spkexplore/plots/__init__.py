"""Results drawn as Plotly figures, shared by the pages and the notebooks."""
