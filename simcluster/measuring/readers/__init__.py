"""Read training logs: `files` finds them, and gives each to the reader of its kind."""
