"""Sets up `.venv` if need be, then runs the tests or a `cbir` command in it.

Usage:
    python run.py app [DATASET...]     any cbir command
    python run.py test [PYTEST ARGUMENTS...]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    """Install the project, unless that was done since its requirements last changed."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml"))
    stamp = ENVIRONMENT / f"installed{extras}-{hashlib.sha256(wanted + bytes(ROOT)).hexdigest()[:16]}"
    if stamp.exists():
        return
    print("Installing into .venv. This happens once, and takes a few minutes.", file=sys.stderr)
    if not PYTHON.with_stem("pip").exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".{extras}"], cwd=ROOT, check=True)
    stamp.touch()


def main(words: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this file runs before anything checks the version
        sys.exit("CBIR Lab needs Python 3.11 or later.")
    if words[:1] == ["test"]:
        install("[dev,dask]")
        return subprocess.call([PYTHON, "-m", "pytest", *words[1:]], cwd=ROOT)
    install("")
    if os.name != "nt":  # so that a signal to this process reaches the command
        os.execv(PYTHON, [str(PYTHON), "-m", "cbir", *words])
    return subprocess.call([PYTHON, "-m", "cbir", *words])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except subprocess.CalledProcessError:
        sys.exit("The installation failed; the messages above say why.")
    except KeyboardInterrupt:
        sys.exit(130)
