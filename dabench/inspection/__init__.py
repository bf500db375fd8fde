"""Looking at a dataset, or at the model that a finished run kept."""
