"""Ways of choosing the patches of an image."""
