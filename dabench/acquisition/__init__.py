"""Downloading, importing and checking data, and reading its files."""
