"""An observation file, and a script that redraws the figures of the paper."""
