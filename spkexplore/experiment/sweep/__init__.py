"""Sweeps over conditions and systems: grids, the papers' tables, stored results and claims."""
