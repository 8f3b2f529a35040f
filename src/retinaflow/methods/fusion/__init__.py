"""One task over several studies of the same eyes."""
