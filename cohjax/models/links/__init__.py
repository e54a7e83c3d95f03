"""Links and `coherence`: evidence about each sentence, weighed against known faults."""
