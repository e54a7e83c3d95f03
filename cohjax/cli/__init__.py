"""The `cohjax` command. Each subcommand imports JAX and spaCy only when it needs them."""

import gc
import os
import sys
from contextlib import suppress


def main() -> None:
    """Run the command, in a process of its own."""
    # Imports and parsing make a great many objects that live on, which need no frequent checking.
    gc.set_threshold(200_000, 20, 20)
    status = 0
    try:
        from cohjax.cli.app import app
        from cohjax.cli.runtime import configure_jax

        configure_jax()
        os.environ.setdefault("COHJAX_KEEP_PROGRAMS", "1")
        app(prog_name="cohjax")
    except KeyboardInterrupt:
        status = 130
    except SystemExit as stop:
        if not isinstance(stop.code, int | None):
            raise
        status = stop.code or 0
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # Every file is closed by now, and unloading JAX and spaCy would only keep the user waiting.
    os._exit(status)
