"""Run the command line as ``python -m c3vision``."""

from c3vision.cli import main

if __name__ == "__main__":
    main()
