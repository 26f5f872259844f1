"""What a router takes from its data and a pretrained encoder, outside gradient descent."""
