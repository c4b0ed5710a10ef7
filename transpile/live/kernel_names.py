"""What the host sees of the names that have a meaning only inside kernels."""

from typing import Any

from transpile.frontends.python import foreign

GROUPS = {
    **dict.fromkeys(("threadIdx", "blockIdx", "blockDim", "gridDim"), "x y z"),
    **{"shared": "array", "local": "array", "const": "array_like"},
    "atomic": "add sub and_ or_ xor inc dec exch max min nanmax nanmin cas compare_and_swap",
}


class KernelName(foreign.LibraryName):
    def __getattr__(self, name: str) -> "KernelName":
        if name.startswith("__") or name not in GROUPS.get(self.dotted.rpartition(".")[2], "").split():
            raise AttributeError(f"transpile does not provide `{name}` of this name of a kernel's")
        return KernelName(f"{self.dotted}.{name}")

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        raise NotImplementedError(f"`{self.dotted}` cannot be called from host code")
