"""Thin commands. Each imports the heavy libraries only when it needs them."""
