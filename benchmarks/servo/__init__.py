"""Arms that take only positions: how fast a learned correction removes their error."""
