"""Parse, override and validate scenario files, and write them back."""
