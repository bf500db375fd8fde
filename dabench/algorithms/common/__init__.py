"""The pieces that several methods share."""
