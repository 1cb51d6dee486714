"""How fast the product is, as ratios to the bare thing, measured side by side."""
