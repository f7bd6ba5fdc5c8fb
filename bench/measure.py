"""Runs the command in its arguments, and prints its wall time, peak memory and exit code.

This is a separate small process because on Linux a child inherits its parent's peak memory.
"""

import json
import subprocess
import sys
import time


def _get_peak_memory_mb() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * bytes_per_unit / 1e6


if __name__ == "__main__":
    start = time.perf_counter()
    code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    print(
        json.dumps({"seconds": seconds, "peak_memory_mb": _get_peak_memory_mb(), "exit_code": code})
    )
