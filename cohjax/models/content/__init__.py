"""The content and translation models."""
