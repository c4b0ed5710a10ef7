"""The token edit from CUDA to host C++, which keeps CUDA's API and calls the runtime in `templates/runtime`.

- `texts` gives the tokens of a file, as written or as the host's preprocessor left them.
- `declarators` reads declarations from those tokens, with no knowledge of types.
- `editing` turns kernels into stubs and launches into calls, and empties device functions.
- `written` makes that edit in files as they are written, for `--program`. A build edits the preprocessor's output.
- `lambdas` finds what device lambdas capture, and makes a struct of each for device code.
- `instances` turns the names that the host compiler gave the stubs into C++ that the CUDA front end can read.
"""
