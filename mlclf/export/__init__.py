"""Any model as three files that need only ONNX Runtime and `tokenizers`."""

from mlclf.export.run import export

__all__ = ["export"]
