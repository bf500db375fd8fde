"""The program in a process of its own, and what it prints."""

import csv
import io
import subprocess
import sys


def command(*arguments):
    return [sys.executable, "-m", "dabench", *map(str, arguments)]


def dabench(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, **options)


def cells(text):
    """A CSV report of one dataset, by rule, row and target."""
    rows = csv.DictReader(io.StringIO(text))
    return {(row["selection"], row["algorithm"], row["target"]): row for row in rows}


def means(printed):
    """The same, with only the means."""
    return {key: float(row["mean"]) for key, row in cells(printed.out).items() if row["mean"]}
