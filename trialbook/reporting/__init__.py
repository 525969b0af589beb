"""Results as sentences, figures and the HTML report."""
