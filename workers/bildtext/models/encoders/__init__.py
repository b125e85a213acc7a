"""Image and text encoders and their runtimes."""

from bildtext.models.encoders.hub_workaround import restore_missing_type

restore_missing_type()
