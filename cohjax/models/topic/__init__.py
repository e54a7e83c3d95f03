"""The model of Elsner, Austerweil and Charniak (2007)."""
