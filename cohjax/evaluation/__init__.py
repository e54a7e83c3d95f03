"""Tasks and metrics that measure a model."""

ORDER_TASKS = ("ordering", "discrimination", "blocks", "insertion", "calibration")
DAMAGE_TASKS = ("shuffle", "intruder", "splice", "repeat")
TASKS = ORDER_TASKS + DAMAGE_TASKS
