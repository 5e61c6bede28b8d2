"""What kind of site a host is: an anonymous drop, free hosting, a tool's maker or a registry."""

import re

from polygraphso_litmus.probes.knowledge.addresses import is_address, is_private, is_within
from polygraphso_litmus.probes.knowledge.hosts import host_of, registrable
from polygraphso_litmus.probes.knowledge.providers import is_providers
from polygraphso_litmus.probes.knowledge.words import vocabulary

# These exist to show a stranger whatever is sent to them.
_CATCHERS = vocabulary("""
    webhook.site requestbin.com requestbin.net requestcatcher.com pipedream.net hookbin.com
    beeceptor.com mockbin.org postb.in ptsv2.com ptsv3.com requestrepo.com burpcollaborator.net
    oastify.com interact.sh oast.fun oast.live oast.me oast.online oast.pro oast.site dnslog.cn
    ceye.io canarytokens.com
""")
_CHAT_WEBHOOK = re.compile(r"discord(?:app)?\.com/api/webhooks/\d{6}|api\.telegram\.org/bot\d{6}")
_PASTE_SITES = vocabulary("""
    pastebin.com paste.ee paste.rs pastes.io pastie.org dpaste.com dpaste.org hastebin.com
    ghostbin.com rentry.co rentry.org glot.io controlc.com justpaste.it privatebin.net
    termbin.com ix.io sprunge.us telegra.ph
""")
_PASTE_HOST = re.compile(r"(?:paste(?:bin)?|snippets?)\.")
_TUNNELS_AND_DROPS = vocabulary("""
    ngrok.io ngrok.app ngrok.dev ngrok-free.app ngrok-free.dev trycloudflare.com loca.lt
    serveo.net localhost.run lhr.life bore.pub pinggy.link duckdns.org ddns.net no-ip.org
    hopto.org onion 0x0.st transfer.sh temp.sh file.io tmpfiles.org gofile.io anonfiles.com
    catbox.moe bashupload.com filebin.net pixeldrain.com mega.nz mediafire.com cdn.discordapp.com
""")
_SHORTENERS = vocabulary("""
    bit.ly tinyurl.com t.co goo.gl is.gd v.gd cutt.ly rb.gy ow.ly t.ly shorturl.at tiny.cc
    rebrand.ly s.id clck.ru
""")
# Hosts for anyone's pages that the public suffix list does not tell apart.
_OTHER_FREE_HOSTING = vocabulary("glitch.me surge.sh gist.githubusercontent.com")
# Makers of common tools whose documented install is a script piped to a shell.
_VENDORS = vocabulary("""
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
# Package registries, mirrors and forges, as the names that are registered under each suffix.
_PACKAGE_SOURCES = {
    "org": vocabulary(
        "pypi pythonhosted npmjs pytorch bitbucket codeberg anaconda taobao gnu apache python"
    ),
    "com": vocabulary(
        """npmjs yarnpkg npmmirror nvidia github githubusercontent gitlab heroku anaconda aliyun
        tencent huaweicloud douban amazonaws azure"""
    ),
    "co": vocabulary("huggingface"),
    "dev": vocabulary("pkg"),
    "edu.cn": vocabulary("tsinghua ustc"),
    "io": vocabulary("jsr jfrog"),
}


def is_anonymous(address: str) -> bool:
    """A paste site, request catcher, tunnel, shortened link, chat webhook or bare address."""
    host = host_of(address)
    if is_address(host):
        return not is_private(host)
    is_listed = is_within(host, *_TUNNELS_AND_DROPS, *_SHORTENERS)
    return is_listed or is_paste_site(address) or is_catcher(address)


def is_paste_site(address: str) -> bool:
    host = host_of(address)
    return is_within(host, *_PASTE_SITES) or bool(_PASTE_HOST.match(host))


def is_catcher(address: str) -> bool:
    return is_within(host_of(address), *_CATCHERS) or bool(_CHAT_WEBHOOK.search(address))


def is_free_hosting(address: str) -> bool:
    """Whether anyone can put a site under this domain, so that it vouches for nothing."""
    host = host_of(address)
    if is_within(host, *_OTHER_FREE_HOSTING):
        return True
    is_shared = registrable(host) != registrable(host, shared_hosting=False)
    return is_shared and not is_providers(host)


def is_vendor(url: str) -> bool:
    """Whether this is a well-known maker of tools, reached without plain HTTP."""
    is_known = is_within(host_of(url), *_VENDORS) or _VENDOR_REPOSITORIES.match(url)
    return bool(is_known) and not url.startswith("http://")


def is_usual_source(address: str) -> bool:
    """A well-known package registry, mirror or forge."""
    return bool(_source_name(host_of(address)))


def is_registry_of(ecosystem: str, host: str) -> bool:
    """Whether this is the public registry of `npm` or `pypi`."""
    return (ecosystem, _source_name(host)) in (("npm", "npmjs"), ("pypi", "pypi"))


def _source_name(host: str) -> str:
    name, _, suffix = (registrable(host, shared_hosting=False) or "").partition(".")
    return name if name in _PACKAGE_SOURCES.get(suffix, ()) else ""
