"""Recording a model's replies in a file, and replaying them without a key or a network."""

import json
from pathlib import Path

from polygraphso_litmus.core.canonical import canonical_hash
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import read_json, require_writable, write_atomically
from polygraphso_litmus.core.record import Record, convert
from polygraphso_litmus.core.stored import require_known_version
from polygraphso_litmus.probes.advisories.models import ModelJudge

CASSETTE_VERSION = 1


class _Recording(Record, frozen=True):
    model: str
    judge: str  # How reports name it, which includes the provider.
    prompt_hash: str
    reply: str


class _Cassette(Record, frozen=True):
    cassette_version: int
    recordings: list[_Recording]
    note: str | None = None  # For people, and kept when more is recorded.


class CassetteJudge:
    """Replays what the file holds for a model and prompt. With a live judge it records the rest."""

    timeout = None  # The live judge has its own.

    def __init__(self, path: Path, model: str | None, live: ModelJudge | None) -> None:
        cassette = _load(path, recording=live is not None)
        self._path = path
        self._note = cassette.note
        self._recordings = {(it.model, it.prompt_hash): it for it in cassette.recordings}
        self._live = live
        judges = {it.model: it.judge for it in cassette.recordings}
        if live:
            self._model, self.id = live.model, live.id
        else:
            self._model = _model_to_replay(path, model, sorted(judges))
            self.id = judges[self._model]

    async def __call__(self, system: str, user: str) -> str:
        key = (self._model, canonical_hash([system, user]))
        if key not in self._recordings:
            if not self._live:
                raise UsageError(
                    f"{self._path.name} has no reply for this text.",
                    "Record one by running with --model and a provider set up.",
                )
            require_writable(self._path)
            reply = await self._live(system, user)
            self._recordings[key] = _Recording(self._model, self.id, key[1], reply)
            self._save()
        return self._recordings[key].reply

    def _save(self) -> None:
        """After every reply, so that an interrupted run keeps what it paid for."""
        recordings = [self._recordings[key] for key in sorted(self._recordings)]
        cassette = _Cassette(CASSETTE_VERSION, recordings, self._note)
        write_atomically(self._path, json.dumps(cassette.to_dict(), indent=2) + "\n")


def _load(path: Path, *, recording: bool) -> _Cassette:
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        if not recording:
            raise UsageError(
                f"There is no cassette at {path}.",
                "Check the path. To record one, give --model and set ANTHROPIC_API_KEY, "
                "LITMUS_LLM_API_KEY or LITMUS_LLM_BASE_URL.",
            )
        require_writable(path)
        return _Cassette(CASSETTE_VERSION, [])
    data = read_json(path)
    require_known_version(data, "cassetteVersion", CASSETTE_VERSION, path)
    advice = "Give a file that --cassette wrote, or a new path to record in."
    return convert(data, _Cassette, f"{path} is not a cassette", advice)


def _model_to_replay(path: Path, model: str | None, recorded: list[str]) -> str:
    if model is None and len(recorded) == 1:
        return recorded[0]
    if model is None or model not in recorded:
        raise UsageError(
            f"{path} holds replies from: {', '.join(recorded) or 'no model'}.",
            "Name one with --model, or set up a provider to record another.",
        )
    return model
