"""What holds for the whole capture, found on small samples: the bench, the noise, and whether to refuse."""
