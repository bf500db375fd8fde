"""The Python API, which the command line calls too. It returns objects and prints nothing."""
