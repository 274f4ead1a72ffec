"""Edits an ONNX twin for `-mend`. The C++ library judges each result, and says what is wrong."""
