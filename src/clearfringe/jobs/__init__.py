"""Whole jobs, from files to files: one capture, or a batch of them."""
