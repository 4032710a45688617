"""Systems that reduce a recording to one vector."""
