"""Every error a user can meet. The class says whose fault it is; `advice` says what to do."""

from typing import ClassVar


class LitmusError(Exception):
    """The root of litmus's errors."""

    exit_code: ClassVar[int] = 3

    def __init__(self, message: str, advice: str = "", detail: str = "") -> None:
        super().__init__(message, advice, detail)
        self.message = message
        self.advice = advice
        self.detail = detail  # The end of a log or of stderr. Untrusted text.

    def __str__(self) -> str:
        return f"{self.message} {self.advice}".strip()

    def last_lines(self, count: int) -> list[str]:
        """The end of `detail`."""
        return self.detail.strip().splitlines()[-count:]


class UsageError(LitmusError):
    """The caller gave an argument, a setting or a file that cannot be used."""

    exit_code = 2


class ConsentError(UsageError):
    """The target would have to run on the host, and nobody agreed to that."""


class SandboxError(LitmusError):
    """This machine could not provide the sandbox."""


class StagingError(LitmusError):
    """The target could not be fetched, installed or built."""


class TargetError(LitmusError):
    """The target did not start, or broke the protocol before it could be graded."""


class SignInRequiredError(TargetError):
    """A remote target wants credentials."""


class ServiceError(LitmusError):
    """An outside service failed or answered with something unusable."""
