"""One reader for each format of OCT volume. `io.volumes` is the way in."""
