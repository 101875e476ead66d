"""What the commands do between parsing and printing: files to estimators' arguments, and results to files."""
