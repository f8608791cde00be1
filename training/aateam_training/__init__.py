"""From simulators to bundles, and from bundles to results."""
