"""The process around the `eos-tov` program, also as python -m eos_tov.cli"""

import _thread
import atexit
import gc
import sys
import threading
from typing import Any


def _reraise_interrupt(unraisable: Any) -> None:
    """Ctrl-C is swallowed if it arrives while LLVM is calling back into Python."""
    if unraisable.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)


def main() -> None:
    # Numba and TensorFlow load millions of long-lived objects. Garbage collection passes over them,
    # during import and at exit, would take a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    sys.unraisablehook = _reraise_interrupt
    try:
        from eos_tov.cli.main import app

        app(prog_name="eos-tov")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
