"""The entry point of a Hugging Face Space. It takes the arguments of `cbir app`."""

import sys

from cbir.cli import main

if __name__ == "__main__":
    sys.exit(main(["app", *sys.argv[1:]]))
