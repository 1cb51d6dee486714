"""What the two default methods share: credit assignment, an outlier filter, a stopping rule."""
