import subprocess
import sys
from pathlib import Path

UNTIL_THE_FIRST_THREAD = """
import sys, threading
from cbir.web.start import serve

def list_modules(thread):
    print(*sys.modules)
    sys.exit()

threading.Thread.start = list_modules
serve(["demo"])
"""


def test_packages_that_could_deadlock_are_imported_before_any_thread_starts():
    command = [sys.executable, "-c", UNTIL_THE_FIRST_THREAD]
    loaded = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True, timeout=120).split()
    by_jobs = {"scipy.linalg.cython_blas", "scipy.sparse.csgraph", "sklearn.decomposition", "sklearn.neighbors"}
    assert by_jobs | {"cbir.web.server"} <= set(loaded)
