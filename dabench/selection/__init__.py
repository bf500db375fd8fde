"""Model-selection rules, which are pure functions of records, and the measures that they read."""
