"""Runs a script and records it: python -m commreplay_capture -o traces train.py ARGS"""

from ._command import main

if __name__ == "__main__":
    main("commreplay_capture")
