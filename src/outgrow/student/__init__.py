"""Numbers only: the weak stage, the gold stage, one task for each kind of label, and the paper's own student."""
