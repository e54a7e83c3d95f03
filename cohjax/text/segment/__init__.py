"""From prose to paragraphs and sentences."""
