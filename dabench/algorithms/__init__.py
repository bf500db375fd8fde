"""One short file for each method, with the pieces that they share beside them."""
