"""Training the networks. It needs PyTorch, which the `train` extra installs."""
