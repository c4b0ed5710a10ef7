"""The kernel index: the kernels of a file, what each reaches, and the errors that reach each."""
