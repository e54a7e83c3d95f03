"""How a corpus is laid out in rectangular blocks, once, before any sweep."""
