from support.model_fixtures import in_process_captioner, renditions  # noqa: F401
