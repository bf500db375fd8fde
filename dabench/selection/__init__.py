"""Model-selection rules: pure functions of the stored records."""
