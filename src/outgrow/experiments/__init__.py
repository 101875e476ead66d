"""The paper's experiments, measured with outgrow's own student: `synthetic`, `cifar` and `neural`."""
