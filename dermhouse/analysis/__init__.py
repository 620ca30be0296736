"""Arrays in, tables out: splits, probes, neighbours and resampling. Nothing here reads a file or runs SQL."""
