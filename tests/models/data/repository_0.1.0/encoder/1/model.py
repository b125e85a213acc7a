from bildtext.models.triton_backend import ServedEncoder

TritonPythonModel = ServedEncoder
