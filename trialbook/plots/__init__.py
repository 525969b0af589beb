"""Results → matplotlib figures and the HTML report."""
