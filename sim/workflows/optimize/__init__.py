"""`optimize`: a policy's best settings under constraints, scored again on fresh people."""
