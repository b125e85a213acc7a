from support.model_fixtures import renditions  # noqa: F401
