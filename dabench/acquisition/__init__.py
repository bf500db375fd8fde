"""Data on disk: finding it, checking it, and getting it. Needs no torch."""
