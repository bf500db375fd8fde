"""Domains, splits, sampling, augmentation and caches; one file for each dataset family."""
