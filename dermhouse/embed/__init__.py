"""Photographs in, vectors out: encoders, the inference engine and training.

`registry`, `records`, `recipe` and `preprocessing` import without PyTorch. The other modules need the extra `embed`.
"""
