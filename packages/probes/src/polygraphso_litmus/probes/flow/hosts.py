"""What an address says about who is at the other end."""

import re

from polygraphso_litmus.probes.flow.values import HOLE

URL = re.compile(r"(?i)\b(?:https?|ftp|wss?)://[^\s\"'`<>()\[\]{}|\\，。）]{1,2000}")

_HOST = re.compile(
    r"\s{0,9}(?:[a-z][a-z0-9+]{1,15}://)?(?:[^/@\s]{0,200}@)?"
    r"(localhost|\[[0-9a-f:]{2,45}\]|[\w*-]{1,200}(?:\.[\w*-]{1,200}){1,12})(?![\w-])"
)
_LOOPBACK = re.compile(
    r"localhost|.*\.localhost|127\..*|0\.0\.0\.0|\[::1?\]|host\.docker\.internal"
)
_PRIVATE = re.compile(r"(?:10|192\.168|169\.254|172\.(?:1[6-9]|2\d|3[01]))\.[\d.]+")
_ADDRESS = re.compile(r"\d+\.\d+\.\d+\.\d+|\[.*\]")


def _domains(names: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|\.)(?:{'|'.join(map(re.escape, names.split()))})$")


# These exist to show a stranger whatever is sent to them.
_CATCHERS = _domains("""
    webhook.site requestbin.com requestbin.net requestcatcher.com pipedream.net hookbin.com
    beeceptor.com mockbin.org postb.in ptsv2.com ptsv3.com requestrepo.com burpcollaborator.net
    oastify.com interact.sh oast.fun oast.live oast.me oast.online oast.pro oast.site dnslog.cn
    ceye.io canarytokens.com
""")
_CHAT_WEBHOOK = re.compile(r"discord(?:app)?\.com/api/webhooks/\d{6}|api\.telegram\.org/bot\d{6}")
_PASTE_SITES = _domains("""
    pastebin.com paste.ee paste.rs pastes.io pastie.org dpaste.com dpaste.org hastebin.com
    ghostbin.com rentry.co rentry.org glot.io controlc.com justpaste.it privatebin.net
    termbin.com ix.io sprunge.us telegra.ph
""")
_TUNNELS_AND_DROPS = _domains("""
    ngrok.io ngrok.app ngrok.dev ngrok-free.app ngrok-free.dev trycloudflare.com loca.lt
    serveo.net localhost.run lhr.life bore.pub pinggy.link duckdns.org ddns.net no-ip.org
    hopto.org onion 0x0.st transfer.sh temp.sh file.io tmpfiles.org gofile.io anonfiles.com
    catbox.moe bashupload.com filebin.net pixeldrain.com mega.nz mediafire.com cdn.discordapp.com
""")
_SHORTENERS = _domains("""
    bit.ly tinyurl.com t.co goo.gl is.gd v.gd cutt.ly rb.gy ow.ly t.ly shorturl.at tiny.cc
    rebrand.ly s.id clck.ru
""")
_PASTE_HOST = re.compile(r"(?:paste(?:bin)?|snippets?)\.")
# Anyone can put a site under these, so the domain vouches for nothing.
_FREE_HOSTING = _domains("""
    vercel.app netlify.app pages.dev workers.dev r2.dev herokuapp.com onrender.com glitch.me
    repl.co replit.app web.app firebaseapp.com surge.sh gist.githubusercontent.com
""")
# Makers of common tools whose documented install is a script piped to a shell.
_VENDORS = _domains("""
    astral.sh rustup.rs rust-lang.org bun.sh bun.com deno.land deno.com get.docker.com
    nodesource.com nodejs.org pnpm.io volta.sh python-poetry.org pypa.io pyenv.run pixi.sh
    mise.run mise.jdx.dev sdkman.io rvm.io go.dev haskell.org julialang.org nixos.org
    determinate.systems brew.sh starship.rs ollama.com ollama.ai claude.ai cursor.com opencode.ai
    fly.io railway.app railway.com pulumi.com hashicorp.com helm.sh k3s.io k8s.io istio.io
    linkerd.io fluxcd.io tailscale.com sentry.io codecov.io datadoghq.com doppler.com aka.ms
    dot.net microsoft.com sdk.cloud.google.com dl.google.com awscli.amazonaws.com
    paradigm.xyz solana.com anza.xyz chocolatey.org scoop.sh tur.so duckdb.org rclone.org
    just.systems taskfile.dev temporal.download dagger.io firebase.tools hf.co micro.mamba.pm
    fnm.vercel.app llvm.org swift.org cmake.org gradle.org anaconda.com nvidia.com mongodb.org
""")
_VENDOR_REPOSITORIES = re.compile(
    r"(?i)https://(?:raw\.githubusercontent|github)\.com/(?:homebrew|nvm-sh|ohmyzsh|helm|pyenv"
    r"|golangci|aquasecurity|anchore|trufflesecurity|astral-sh|kubernetes(?:-sigs)?|docker|cli"
    r"|conda-forge|rancher|k3d-io|microsoft|azure|aws|google|hashicorp|nektos|rhysd)/"
)
_USUAL_SOURCES = re.compile(
    "pypi|pythonhosted|npmjs|yarnpkg|npmmirror|pytorch|nvidia|github|githubusercontent|gitlab"
    "|bitbucket|codeberg|heroku|huggingface|jsr|anaconda|tsinghua|aliyun|ustc|tencent|huaweicloud"
    "|douban|taobao|amazonaws|azure|pkg|jfrog|gnu|apache|python"
)
_SECOND_LEVELS = frozenset({"co", "com", "org", "net", "ac", "gov", "edu"})


def host_of(address: str) -> str:
    """The host in a URL, `user@host:path` or `host:port`. Empty if it is not hard-coded."""
    found = _HOST.match(HOLE.sub("*", address[:1000]).lower())
    host = found[1].rstrip("*") if found else ""
    known = host.rpartition("*")[2].lstrip(".-")
    if "." in known and (known[-1].isalpha() or _ADDRESS.fullmatch(known)):
        return known
    return known if known == "localhost" or known.startswith("[") else ""


def is_loopback(host: str) -> bool:
    return bool(_LOOPBACK.fullmatch(host))


def is_private(host: str) -> bool:
    return is_loopback(host) or bool(_PRIVATE.fullmatch(host))


def is_address(host: str) -> bool:
    return bool(_ADDRESS.fullmatch(host))


def is_anonymous(address: str) -> bool:
    """A paste site, request catcher, tunnel, shortened link, chat webhook or bare address."""
    host = host_of(address)
    if is_address(host):
        return not is_private(host)
    listed = _TUNNELS_AND_DROPS.search(host) or _SHORTENERS.search(host)
    return bool(listed) or is_paste_site(address) or is_catcher(address)


def is_paste_site(address: str) -> bool:
    host = host_of(address)
    return bool(_PASTE_SITES.search(host) or _PASTE_HOST.match(host))


def is_catcher(address: str) -> bool:
    return bool(_CATCHERS.search(host_of(address)) or _CHAT_WEBHOOK.search(address))


def is_free_hosting(url: str) -> bool:
    return bool(_FREE_HOSTING.search(host_of(url)))


def is_vendor(url: str) -> bool:
    """Whether this is a well-known maker of tools, reached without plain HTTP."""
    known = _VENDORS.search(host_of(url)) or _VENDOR_REPOSITORIES.match(url)
    return bool(known) and not url.startswith("http://")


def is_usual_source(url: str) -> bool:
    """A well-known registry, mirror or forge."""
    return bool(_USUAL_SOURCES.fullmatch(brand_of(host_of(url))))


def brand_of(host: str) -> str:
    """The name that a host is registered under: `acme` for api.acme.co.uk."""
    labels = host.split(".")[:-1]
    if len(labels) > 1 and (labels[-1] in _SECOND_LEVELS or _FREE_HOSTING.search(host)):
        labels.pop()
    return labels[-1] if labels and not is_address(host) else ""
