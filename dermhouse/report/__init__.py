"""Relations in, words and figures out."""
