"""A user's own code: importing it, and hashing exactly what was imported."""
