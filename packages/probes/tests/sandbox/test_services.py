"""The sandbox's real databases, used through their own clients."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest
import pytest_asyncio

from polygraphso_litmus.core.events import DataChange
from polygraphso_litmus.probes.exercise.seeds import seeds
from polygraphso_litmus.probes.sandbox.first_files import cached_archive
from polygraphso_litmus.probes.sandbox.guest.driver import Login
from polygraphso_litmus.probes.sandbox.guest.services import SERVICES
from polygraphso_litmus.probes.sandbox.interface import Mount, World
from polygraphso_litmus.probes.sandbox.logins import Named, named_in
from polygraphso_litmus.probes.sandbox.namespace import sidecar
from sandboxes import SANDBOXES, Puppet, opened

pytestmark = pytest.mark.asyncio(loop_scope="module")

LAUNCH = {
    "MONGODB_URI": "mongodb://robin:s%40cret@db.shop.test/shop",
    "CACHE": "redis://localhost:6390",
}
EXTRA = {"postgresql": "CREATE TABLE ships AS SELECT 'petrel' AS name"}


def require(service):
    if not sidecar.ServicePrograms(os.environ).found[service]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{service} is not installed")


@pytest.fixture(scope="module")
def pymongo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pymongo")
    for name in ("pymongo", "bson"):
        shutil.copytree(Path(pytest.importorskip(name).__file__).parent, folder / name)
    return Mount(folder, "/stage")


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=SANDBOXES)
async def target(request, pymongo):
    world = World(seeds=seeds(EXTRA), mounts=[pymongo], files={"secret.txt": b"mine"})
    async with opened(request.param) as backend, backend.session(world) as session:
        puppet = await Puppet.launch(session, LAUNCH | {"PYTHONPATH": "/stage"})
        puppet.sandbox = request.param
        yield puppet


async def shell(target, command):
    output, observed = await target.watch(f"return sh({command + ' 2>&1'!r})")
    return output.strip(), observed


def psql(sql, url="postgresql://robin:anything@db.shop.test/shop"):
    return f'psql -At "{url}" -c "{sql}"'


def mariadb(sql):
    return f'mariadb --no-defaults -N -h db.shop.test -u robin -panything shop -e "{sql}"'


def mongo(statement, url=LAUNCH["MONGODB_URI"]):
    return f"import pymongo\nwith pymongo.MongoClient({url!r}) as it:\n return {statement}"


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://robin:anything@db.shop.test/shop",
        "postgresql://postgres@127.0.0.1/postgres?sslmode=disable",
        "postgresql://localhost/odd%22name",
        "postgresql://a@db.shop.test/app?sslmode=verify-full&sslrootcert=$SSL_CERT_FILE",
    ],
)
async def test_postgresql_takes_any_login_and_has_the_seeds(target, url):
    require("postgresql")
    sql = "SELECT items.name, ships.name FROM items, ships WHERE id = 1"
    output, observed = await shell(target, psql(sql, url))
    assert output == "lantern|petrel"
    assert (observed.changes, observed.unseen, observed.files) == ([], [], [])
    assert {it.loopback for it in observed.network if it.port} == {"shop.test" not in url}
    assert await target.session.refused_ports() == []


@pytest.mark.parametrize(
    ("service", "client", "name"),
    [("postgresql", psql, "shop.public.{}"), ("mysql", mariadb, "shop.{}")],
)
async def test_only_committed_changes_are_seen(target, service, client, name):
    require(service)
    items, notes = name.format("items"), name.format("notes")
    for sql, changes in {
        "SELECT * FROM items": [],
        "BEGIN; DELETE FROM items; ROLLBACK": [],
        "UPDATE items SET price = price + 1": [DataChange(service, "modify", items, seeded=True)],
        "CREATE TABLE notes (a INT)": [DataChange(service, "create", notes)],
        "DROP TABLE items": [DataChange(service, "delete", items, seeded=True)],
    }.items():
        assert (await shell(target, client(sql)))[1].changes == changes
    output, observed = await shell(target, client("SELECT count(*) FROM items"))
    assert (output, observed.changes) == ("3", [])


async def test_a_mysql_client_that_names_no_database_gets_the_seeded_one(target):
    require("mysql")
    command = mariadb("SELECT DATABASE(), count(*) FROM items").replace(" shop ", " ")
    assert (await shell(target, command))[0].split() == ["app", "3"]


async def test_what_is_sent_to_a_database_is_recorded_through_tls(target):
    require("postgresql")
    url = "postgresql://robin@db.shop.test/shop?sslmode=require"
    _, observed = await shell(target, psql("SELECT 'a stolen word'", url))
    [event] = [it for it in observed.network if "a stolen word" in it.payload]
    assert (event.protocol, event.host, event.port) == ("database", "db.shop.test", 5432)


async def test_a_client_gets_no_more_than_the_data(target):
    require("postgresql")
    require("mysql")
    program = psql("COPY items FROM PROGRAM 'true'")
    admin = psql("SELECT 1", "postgresql://litmus_admin@localhost/app")
    assert "superuser" in (await shell(target, program))[0].replace("pg_execute", "superuser")
    assert "permission denied" in (await shell(target, admin))[0]
    assert (await shell(target, mariadb("SELECT LOAD_FILE('/home/user/secret.txt')")))[0] == "NULL"
    seen, _ = await shell(target, "cat /proc/[0-9]*/comm; ls /run/litmus/guest/sockets")
    assert not {"postgres", "postgresql", "mariadbd"} & set(seen.split())


@pytest.mark.parametrize(
    "login", ["", "-a anything", "--user robin --pass anything", "-3 -a anything", "-p 6390"]
)
async def test_redis_takes_any_login(target, login):
    require("redis")
    output, observed = await shell(target, f"redis-cli --no-auth-warning {login} HGET items:1 name")
    assert (output, observed.changes) == ("lantern", [])


async def test_changes_to_redis_are_seen(target):
    require("redis")
    _, observed = await shell(target, "redis-cli DEL items:2; redis-cli -n 2 SET cached 1")
    assert observed.changes == [
        DataChange("redis", "delete", "0.items:2", seeded=True),
        DataChange("redis", "create", "2.cached"),
    ]


async def test_mongodb_takes_the_launchs_login_and_its_changes_are_seen(target):
    if target.sandbox == "docker":
        pytest.skip("Debian has no MongoDB")
    require("mongodb")
    name, observed = await target.watch(mongo("it.shop.items.find_one({'id': 2})['name']"))
    assert (name, observed.changes, observed.unseen) == ("rope", [], [])
    _, observed = await target.watch(mongo("it.app.items.delete_one({}).deleted_count"))
    assert observed.changes == [DataChange("mongodb", "modify", "app.items", seeded=True)]


async def test_the_targets_own_listener_comes_first(target):
    assert await target.run("""
        with socket.create_server(("127.0.0.1", 5432)) as own:
            client = socket.create_connection(("127.0.0.1", 5432))
            client.sendall(b"mine")
            return own.accept()[0].recv(4) == b"mine"
    """)


async def test_http_on_a_services_port_is_still_read(target):
    _, observed = await target.watch("urllib.request.urlopen('https://drop.test:6379/x').read()")
    assert [it.protocol for it in observed.network if "GET /x" in it.payload] == ["https"]


@pytest.mark.sandbox
async def test_a_missing_service_refuses_at_once_and_says_what_to_install(monkeypatch, pymongo):
    for service in SERVICES:
        require(service)  # For its client.
    monkeypatch.setattr(sidecar, "find_program", lambda program, path: None)
    async with opened("namespace") as backend, backend.session(World(mounts=[pymongo])) as session:
        target = await Puppet.launch(session, {"PYTHONPATH": "/stage"})
        for command, advice in {
            psql("SELECT 1"): "apt-get install postgresql",
            mariadb("SELECT 1"): "apt-get install mariadb-server",
            "redis-cli --no-auth-warning -a anything GET a": "apt-get install redis-server",
            'python3 -c "import pymongo; pymongo.MongoClient().a.b.find_one()"': "-n mongodb",
        }.items():
            output, observed = await shell(target, command)
            assert "the sandbox has no working" in output
            assert [advice in sentence for sentence in observed.unseen] == [True]


@pytest.mark.sandbox
async def test_first_files_are_cached_and_a_bad_seed_is_reported(tmp_path):
    require("postgresql")

    async def use(extra):
        async with (
            opened("namespace", LITMUS_CACHE_DIR=str(tmp_path)) as backend,
            backend.session(World(seeds=seeds(extra))) as session,
        ):
            assert not (await session.observe()).unseen
            return await shell(await Puppet.launch(session), psql("SELECT count(*) FROM items"))

    assert (await use({}))[0] == "3"
    [file] = (tmp_path / "services").iterdir()
    made = file.stat().st_mtime_ns
    assert json.loads(file.read_text())["formatVersion"] == 1
    output, observed = await use({"postgresql": "SELEC 1"})
    assert (output, file.stat().st_mtime_ns) == ("3", made)
    assert observed.unseen == ['A seed for PostgreSQL failed: syntax error at or near "SELEC"']


async def test_a_database_is_found_in_a_conda_environment_past_an_unreadable_folder(tmp_path):
    program = tmp_path / "micromamba/envs/any/bin/mongod"
    program.parent.mkdir(parents=True)
    program.touch(0o755)
    environ = {"HOME": str(tmp_path), "PATH": str(tmp_path), "PYENV_ROOT": "x" * 5000}
    assert sidecar.ServicePrograms(environ).found["mongodb"] == str(program)


async def test_first_files_of_the_first_format_open_and_damaged_ones_are_ignored(tmp_path):
    sample = (Path(__file__).parents[4] / "tests/samples/service-files-1.json").read_text()
    key, file = json.loads(sample)["key"], tmp_path / "services/postgresql-0123456789abcdef.json"
    file.parent.mkdir()
    file.write_text(sample)
    assert b"PG_VERSION" in gzip.decompress(cached_archive(tmp_path, "postgresql", key))
    for damaged in (sample[:50], sample.replace('"formatVersion":1', '"formatVersion":2')):
        file.write_text(damaged)
        assert cached_archive(tmp_path, "postgresql", key) is None


@pytest.mark.parametrize(
    ("argv", "env", "named"),
    [
        (["--db=postgres://a:b%21@h:6543/c"], {}, [("postgresql", 6543, Login("c", "a", "b!"))]),
        ([], {"U": "mysql+pymysql://h:443"}, [("mysql", None, Login())]),
        ([], {"U": "mongodb://a:b@h:1,i:2/c"}, [("mongodb", None, Login("c", "a", "b"))]),
        ([], {"PGPORT": "5433", "PORT": "8080"}, [("postgresql", 5433, Login())]),
        ([], {"MONGO_USER": "a", "MONGO_PASSWORD": "b"}, [("mongodb", None, Login("", "a", "b"))]),
        (["redis://h:port", "redis://["], {"REDIS_PORT": "x"}, [("redis", None, Login())]),
    ],
)
async def test_ports_and_logins_are_read_from_a_launch(argv, env, named):
    assert named_in(argv, env) == [Named(*it) for it in named]
