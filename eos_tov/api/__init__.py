"""The entry points that may need TensorFlow. Each checks its input before it loads it."""
