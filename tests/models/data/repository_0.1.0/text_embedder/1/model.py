from bildtext.models.triton_backend import ServedTextEmbedder

TritonPythonModel = ServedTextEmbedder
