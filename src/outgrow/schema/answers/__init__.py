"""The one reader of what teachers and gold say, in any container and any spelling."""
