"""What is learned or computed. Arrays in, arrays out."""

import os

from platformdirs import user_cache_path

# Left alone, numba writes compiled code into the installed package.
os.environ.setdefault("NUMBA_CACHE_DIR", str(user_cache_path("shapepilot") / "numba"))
