"""Read sql/, bind its names, and render a SELECT for a dialect."""
