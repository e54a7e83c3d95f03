"""From sentences to mentions and their roles."""
