"""Sets up `.venv` if need be, then runs the tests or a `cbir` command in it.

Usage:
    python run.py app [DATASET...]     any cbir command
    python run.py test [PYTEST ARGUMENTS...]

Any recent Python can start this. uv finds or fetches the one that `.python-version` names.
"""

import hashlib
import os
import subprocess
import sys
import venv
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT, INSTALLER = ROOT / ".venv", ROOT / ".uv"
_PYTHON_WITHIN = "Scripts/python.exe" if os.name == "nt" else "bin/python"
PYTHON = ENVIRONMENT / _PYTHON_WITHIN


def install(extras: str) -> None:
    """Install the project, unless that was done since its requirements last changed."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml", ".python-version"))
    stamp = ENVIRONMENT / f"installed{extras}-{hashlib.sha256(wanted + bytes(ROOT)).hexdigest()[:16]}"
    if stamp.exists():
        return
    print("Installing into .venv. This happens once, and takes a minute or two.", file=sys.stderr)
    run = partial(subprocess.run, cwd=ROOT, check=True)
    venv.create(INSTALLER, clear=True, with_pip=True, symlinks=os.name != "nt")
    run([INSTALLER / _PYTHON_WITHIN, "-m", "pip", "install", "--quiet", "uv"])
    uv = [str(INSTALLER / _PYTHON_WITHIN), "-m", "uv", "--quiet"]
    run([*uv, "venv", "--allow-existing", "--seed", ENVIRONMENT])
    run([*uv, "pip", "install", "--python", PYTHON, "--compile-bytecode", "--editable", f".{extras}"])
    stamp.touch()


def main(words: list[str]) -> int:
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
