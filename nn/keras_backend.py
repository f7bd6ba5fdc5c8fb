"""Keras with the TensorFlow backend. Every other module imports it from here."""

import os

from eos_tov.errors import EosTovError

# Keras selects its backend once, on import. The variable takes precedence over keras.json.
_previous_backend = os.environ.get("KERAS_BACKEND")
os.environ["KERAS_BACKEND"] = "tensorflow"
try:
    import keras as keras
finally:
    if _previous_backend is None:
        del os.environ["KERAS_BACKEND"]
    else:
        os.environ["KERAS_BACKEND"] = _previous_backend

if keras.backend.backend() != "tensorflow":
    raise EosTovError(
        f"Keras is already imported with the {keras.backend.backend()} backend, and eos-tov's "
        "networks need TensorFlow. Use a separate process, or set KERAS_BACKEND=tensorflow before "
        "importing Keras."
    )
