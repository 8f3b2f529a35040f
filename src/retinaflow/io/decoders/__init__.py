"""From the bytes of a picture file to its pages. `io.images` is the way in."""
