"""Pure array code: kernels, landmarks, moments, modes and filters, written once against the array API."""
