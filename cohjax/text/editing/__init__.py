"""Writing a draft back."""
