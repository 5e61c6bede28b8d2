"""JavaScript that Node runs before a program, given as an `--import` flag."""

import json
from collections.abc import Sequence
from urllib.parse import quote

REFUSAL = "ENOPROGRAMS"

_FETCH_ONLY = """
import {ChildProcess} from 'node:child_process';
import {Socket} from 'node:net';
const refuse = () => Object.assign(Error('not allowed while fetching'), {code: %s});
ChildProcess.prototype.spawn = () => { throw refuse() };
const proxy = new URL(process.env.https_proxy), {connect} = Socket.prototype;
Socket.prototype.connect = function (...given) {
  const [to] = given.flat();
  if (to.host == proxy.hostname && to.port == proxy.port) return connect.apply(this, given);
  process.nextTick(() => this.destroy(refuse()));
  return this;
}"""
_RESOLVE = """export const resolve = (name, context, next) =>
  next(name, context).catch(() => next(name, {...context, parentURL: %s}))"""
_STUB = """
import Module from 'node:module';
const names = %s, load = Module._load;
const stub = new Proxy(function () { throw Error('This native module is not available.') }, {
  get: (own, key) => key in own || key == 'then' || typeof key == 'symbol' ? own[key] : stub,
});
Module._load = function (path) {
  return names.includes(path.split('/').pop()) ? stub : load.apply(this, arguments);
}"""


def fetch_only() -> str:
    """For a package manager with network: it starts no program, and connects only to the proxy.

    --ignore-scripts is not enough. To fetch a git dependency, npm starts git and a second npm under
    that repository's own settings, and many versions run its prepare script.
    """
    return f"--import={_data_url(_FETCH_ONLY % json.dumps(REFUSAL))}"


def resolving_from(url: str) -> str:
    """Packages that are not found are looked for again, as if the file at `url` imported them."""
    hook = json.dumps(_data_url(_RESOLVE % json.dumps(url)))
    return "--import=" + _data_url(f"(await import('node:module')).register({hook})")


def stubbing(addons: Sequence[str]) -> str:
    """These `.node` files load as objects whose every function throws."""
    return f"--import={_data_url(_STUB % json.dumps(addons))}"


def _data_url(code: str) -> str:
    return f"data:text/javascript,{quote(code)}"
