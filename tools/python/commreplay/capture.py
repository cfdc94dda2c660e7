"""Runs a script and records it: torchrun ... -m commreplay.capture -o traces train.py ARGS"""

from commreplay_capture._command import main

if __name__ == "__main__":
    main("commreplay.capture")
