"""Named entities in an article, with their roles and affiliations."""
