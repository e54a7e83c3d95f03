"""Plain data, drawn for a terminal, a web page or a notebook. Nothing here knows a model."""
