"""Methods that read the target's inputs, or a few of its labels."""
