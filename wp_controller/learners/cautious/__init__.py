"""What the two robot methods share: credit assignment, an outlier filter, a stopping rule."""
