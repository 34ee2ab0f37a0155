# ONNX import. Programs in this tree link kerf_onnx_internals beside kerf_internals, if that target exists.
