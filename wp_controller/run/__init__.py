"""A run as a user sees it: its settings checked as a whole, its progress and its files."""
