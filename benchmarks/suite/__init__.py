"""Problems that are not arm gains, on which the default races stock optimisers."""
