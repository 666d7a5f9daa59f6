"""The compiled loops of unwrapping. tests/test_unwrapping_kernels.py holds the NumPy that each must equal."""
