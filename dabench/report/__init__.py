"""From selected scores to tables and figures."""
