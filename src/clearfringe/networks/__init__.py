"""The networks in PyTorch, for training and for a GPU. Only `kinds` can be imported without it."""
