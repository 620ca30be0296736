"""OpenVINO, imported so that it neither reports, crashes nor hangs."""

import sys

# OpenVINO reports its own import and every conversion to Google Analytics through this package. When the package
# cannot be imported, it takes a stub that sends nothing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

__all__ = ["CORE", "openvino"]

# One for the life of the process. Each Core installs a signal stack and puts back the last when it is freed, so
# several freed out of order leave one that is gone, and the next Ctrl-C is a segmentation fault.
CORE = openvino.Core()

# The first view of a tensor fills a table, under a lock and without the GIL. Two threads that try at once deadlock.
_ = openvino.Tensor(openvino.Type.u8, [1]).data
