"""The entity grids."""
