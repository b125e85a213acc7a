from bildtext.models.triton_backend import ServedDecoder

TritonPythonModel = ServedDecoder
