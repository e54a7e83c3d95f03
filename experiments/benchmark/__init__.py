"""The speed benchmark. Run `python -m experiments.benchmark --help`."""

# Where a run keeps JAX's compilation cache, inside its scratch folder.
CACHE_FOLDER = "compiled"
