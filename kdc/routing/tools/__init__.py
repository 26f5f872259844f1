"""What only a router of tools needs: their names, their descriptions, and choosing among them."""
