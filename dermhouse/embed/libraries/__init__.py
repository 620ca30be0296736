"""One module for each model library. Each has `load(source, preprocessing) -> Encoder`."""
