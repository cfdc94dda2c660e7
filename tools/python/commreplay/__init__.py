"""Replays the communication of a distributed PyTorch job from its traces."""
