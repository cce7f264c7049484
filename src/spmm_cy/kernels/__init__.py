"""The kernels that a study times by name: the papers', and any that a user adds."""
