"""From names and overrides to the values of a run. Needs neither torch nor the data."""
