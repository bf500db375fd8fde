"""measure.py COMMAND...: runs it, then prints its seconds and peak gigabytes as a last line.

Linux counts a parent's memory in its child's peak, so the parent must be this small.
"""

import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.call(sys.argv[1:])
    seconds = time.perf_counter() - start
    print(f"\n{seconds} {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20}", end="")
    sys.exit(status)
