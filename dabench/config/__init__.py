"""From a user's overrides and the registry's entries to a typed `RunConfig`."""
