"""Opening an ONNX file."""

from pathlib import Path
from typing import Any

from superdex_ros.errors import InputError, import_extra


def open_onnx(path: Path) -> Any:
    """An inference session on one thread: a pool would spin on the cores that the controller needs."""
    runtime = import_extra("onnxruntime", "onnxruntime")
    if not path.is_file():
        raise InputError(f"{path} does not exist", "policy.file")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    try:
        return runtime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its exceptions share no base class
        raise InputError(f"{path} is not an ONNX model that can be run: {str(error).strip()}", "policy.file") from None
