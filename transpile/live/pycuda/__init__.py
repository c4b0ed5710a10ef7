"""PyCUDA's `SourceModule` on any device, with the memory, arrays and events that its programs use."""
