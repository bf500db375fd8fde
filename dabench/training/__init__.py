"""The one training loop, with evaluation, checkpoints, devices and trackers."""
