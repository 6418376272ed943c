"""Ways of pooling local features into one vector."""
