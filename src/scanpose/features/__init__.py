"""Dense image features, from a frozen backbone that runs in ONNX Runtime."""
