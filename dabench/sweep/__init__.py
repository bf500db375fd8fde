"""Plans and launchers."""
