"""TensorFlow: the emulators, their training, the network methods and the differentiable solver."""

import gc
import os
import sys

# Both are read once, when TensorFlow loads.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # XLA does not use oneDNN, which logs a notice

_KERAS_MODULE = "keras.src.optimizers"


def _import_tensorflow() -> None:
    """Import TensorFlow without Keras, which takes a second and which the default fit never uses.

    TensorFlow tries to import one module of Keras, and carries on if that fails.
    """
    is_blocked = sys.modules.setdefault(_KERAS_MODULE, None) is None  # type: ignore[arg-type]
    was_collecting = gc.isenabled()
    gc.disable()  # collections during the import take a third of a second, and free nothing
    try:
        import tensorflow  # noqa: F401
    finally:
        if was_collecting:
            gc.enable()
        if is_blocked:
            del sys.modules[_KERAS_MODULE]


_import_tensorflow()
