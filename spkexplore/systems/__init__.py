"""The named systems, each a choice of parts from the layers beneath."""
