"""The exceptions. Each can be pickled, and so can cross from one process to another."""


class Error(Exception):
    """Any failure that hipjit reports. Trouble with a cache is a warning, and never an exception.

    `code` says which kind it is, such as "unknown_kernel", "not_cached" or "no_device".
    """

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[object, ...]:
        return Exception.__new__, (type(self), *self.args), self.__dict__


class CompileError(Error):
    """The compiler refused the source, crashed on it or ran out of time. The message ends with `log`."""

    def __init__(self, message: str, code: str, log: str) -> None:
        super().__init__(message, code)
        self.log = log


class LimitError(Error):
    """A launch or an input is larger than the device, the target or hipjit allows."""

    def __init__(self, message: str, code: str, requested: int, allowed: int) -> None:
        super().__init__(message, code)
        self.requested = requested
        self.allowed = allowed


class ArgumentError(Error, TypeError):
    """A kernel cannot take the arguments that it was called with. Nothing was launched."""


class TracedLaunchError(Error):
    """A tracer would have left the launch out. It is private: an operator catches it, and goes to the dispatcher."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "unsupported")
