"""The topic sampler. Nothing here knows about text."""

# The kinds of slot that entities compete for: one for each role but absence.
SLOT_ROLES = 3
