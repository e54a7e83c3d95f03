"""What a model makes of a text, and what it learned. `cohjax.render` draws the results."""
