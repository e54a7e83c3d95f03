"""Counts, messages and samplers. Nothing here knows about text."""

# The hidden state that starts and ends every sequence, and emits nothing.
BOUNDARY_STATE = 0
# The kinds of slot that entities compete for: one for each role but absence.
SLOT_ROLES = 3
