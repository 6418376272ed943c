"""Ways of ordering a collection for a query."""
