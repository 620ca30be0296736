"""What the process that commands are forked from has done beforehand. It must start no thread pool."""

import gc
import importlib

import torch

for name in (
    "dermhouse.analysis.jobs",
    "dermhouse.embed.engine",
    "dermhouse.embed.openvino_runner",
    "dermhouse.ingest.cohort",
    "dermhouse.warehouse.groups",
    "openvino.frontend.pytorch.fx_decoder",
    "pandas",
    "pyarrow.dataset",
    "pyarrow.parquet",
    "pytest",
    "tests.warehouse.processes",
):
    importlib.import_module(name)

torch.export.export(torch.nn.Flatten(), (torch.zeros(1, 1),)).run_decompositions()  # the first imports for seconds
gc.freeze()
