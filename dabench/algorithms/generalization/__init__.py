"""Methods that train on the source domains alone. Some of them can also adapt."""
