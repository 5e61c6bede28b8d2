"""One target's work, and what came of it. Both travel between processes as JSON."""

import json
from typing import TypeVar

import msgspec

from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.errors import ConsentError, LitmusError, SandboxError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.version import VERSION


class Job(msgspec.Struct, frozen=True):
    target: str
    options: RunOptions
    folder: str | None = None  # What a local target's path is relative to.
    release: str = VERSION


class Failure(Record, frozen=True, omit_defaults=False):
    """Why a target has no grade, as the fields of a LitmusError. `detail` is untrusted."""

    message: str
    advice: str = ""
    detail: str = ""

    @classmethod
    def of(cls, error: LitmusError) -> "Failure":
        return cls(error.message, error.advice, error.detail[-4000:])


class Result(Record, frozen=True):
    """A bundle or a failure."""

    bundle: Bundle | None = None
    failure: Failure | None = None
    unfit_machine: bool = False  # Another machine may well succeed.

    @classmethod
    def failed(cls, error: LitmusError) -> "Result":
        unfit = isinstance(error, SandboxError | ConsentError)
        return cls(failure=Failure.of(error), unfit_machine=unfit)


_M = TypeVar("_M", Job, Result)


def encode(message: Job | Result) -> str:
    """One ASCII line. The stdlib's codec is used because a target may send lone surrogates."""
    return json.dumps(msgspec.to_builtins(message))


def decode(line: str, kind: type[_M]) -> _M:
    return msgspec.convert(json.loads(line), kind)
