"""Pure NumPy and SciPy: profiles in, estimates out."""
