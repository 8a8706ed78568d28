"""The update rules and their kernels. They know bits, not geometry."""
