"""The proposal, correction and new counts of each emission when a block of sentences moves."""
