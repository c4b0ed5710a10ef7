"""Makes each kernel and target a test. Every pytest run imports this module, so it does nothing until asked."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("transpile", "checking ports of GPU kernels")
    group.addoption("--transpile", action="store_true", help="check the kernels in the paths that are collected")
    for name, metavar, text in (
        ("to", "TARGETS", "check these targets, such as opencl,metal; this turns the plugin on"),
        ("output", "DIR", "test the ports in this folder"),
        ("baseline", "FILE", "the refused and inconclusive kernels that are expected to fail"),
        ("device", "NAME", "where ports run"),
        ("seed", "N", "gives other launches and inputs"),
    ):
        group.addoption(f"--transpile-{name}", metavar=metavar, help=text)
        parser.addini(f"transpile_{name}", text, default="")
    group.addoption("--transpile-require-hardware", action="store_true", help="pass only what ran on GPUs")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "transpile: a check of one kernel's port to one target")
    if config.getoption("transpile") or config.getoption("transpile_to") or config.getini("transpile_to"):
        from transpile.check.collection import KernelCollection

        config.pluginmanager.register(KernelCollection(config), "transpile-kernels")
