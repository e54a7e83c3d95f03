"""Numerical building blocks. Nothing here knows about text or models."""
