"""What a hosted PostgreSQL does to its clients: TLS, poolers, and connections that end at any moment."""

import asyncio
import gc
import select
import socket
import socketserver
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import psycopg
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from codegen.runtime.testing.databases import go_without
from codegen.runtime.testing.pgbouncer import find_pgbouncer, transaction_pooler
from codegen.runtime.testing.postgres import throwaway_cluster, unprivileged

OURS = "FROM pg_stat_activity WHERE application_name = 'toolspec' AND datname = current_database()"


def ask(url, query):
    with psycopg.connect(url, autocommit=True) as connection:
        return connection.execute(query).fetchone()[0]


def connections_fall_to(url, most):
    """A server takes a moment to notice that a client has left."""
    deadline = time.monotonic() + 10
    while ask(url, f"SELECT count(*) {OURS}") > most and time.monotonic() < deadline:
        time.sleep(0.02)
    return ask(url, f"SELECT count(*) {OURS}") <= most


async def titles(tasks):
    return [task["title"] for task in await tasks.call("list_tasks", user_id="ann")]


class Relay(socketserver.ThreadingTCPServer):
    """Stands between a client and the cluster. After the message `cut_at` has got through, no answer does."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.sent, self.cut_at, self.is_frozen = port, [], None, False

    def finish_request(self, client, _):
        with socket.create_connection(("127.0.0.1", self.port)) as server, suppress(OSError):
            while data := (source := select.select([client, server], [], [])[0][0]).recv(65536):
                if self.is_frozen:
                    continue
                if source is server:
                    client.sendall(data)
                    continue
                self.sent.append(data)
                server.sendall(data)
                if self.cut_at and self.cut_at in data:
                    self.cut_at = None
                    server.recv(65536)
                    return


@pytest.fixture
def relay(postgres_cluster, postgres_url):
    with Relay(postgres_cluster.port) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.01]).start()
        relay.url = postgres_cluster.url(postgres_url.rpartition("/")[2], relay.server_address[1])
        yield relay
        relay.shutdown()


@pytest.mark.long
async def test_a_read_takes_one_round_trip_and_a_write_two(todo, relay):
    tasks = todo(relay.url)
    await titles(tasks)
    relay.sent.clear()
    await titles(tasks)
    assert len(relay.sent) == 1
    await tasks.call("add_task", user_id="ann", title="One")
    assert len(relay.sent) == 1 + 2


@pytest.mark.long
async def test_a_write_that_was_cut_off_before_its_commit_is_made_once(todo, relay):
    tasks = todo(relay.url)
    await titles(tasks)
    relay.cut_at = b"INSERT INTO tasks"
    assert (await tasks.call("add_task", user_id="ann", title="Once"))["status"] == "created"
    assert relay.cut_at is None
    assert await titles(tasks) == ["Once"]


async def test_a_write_that_may_have_been_committed_is_not_repeated(shop, relay):
    await shop.use_database(relay.url).call("find_products", customer="ann")
    for tool, arguments in [("open_order", {}), ("place_order", {"order_id": 1})]:
        relay.cut_at = b"COMMIT\0"
        error = await shop.call(tool, customer="ann", **arguments)
        assert (error.code, error.retryable) == ("outcome_unknown", False)
    assert ask(relay.url, "SELECT array_agg(status) FROM orders") == ["placed"]


@pytest.mark.long
async def test_a_server_that_stops_answering_is_given_up_on(todo, relay):
    await titles(todo(relay.url))
    tasks = todo(f"{relay.url}?timeout=0.5")
    await titles(tasks)
    relay.is_frozen = True
    assert "doesn't answer in time" in (await tasks.call("list_tasks", user_id="ann")).message
    relay.is_frozen = False
    assert await titles(tasks) == []


@pytest.mark.long
async def test_connections_that_were_closed_while_idle_cost_the_caller_nothing(shop, postgres_url):
    shop.use_database(postgres_url)
    await asyncio.gather(*(shop.call("open_order", customer="ann") for _ in range(4)))
    await shop.call("place_order", customer="ann", order_id=1)
    for tool, arguments in [("open_order", {}), ("find_products", {}), ("place_order", {"order_id": 2})]:
        assert ask(postgres_url, f"SELECT count(pg_terminate_backend(pid, 5000)) {OURS}") > 0
        assert not isinstance(await shop.call(tool, customer="ann", **arguments), Exception)
    assert ask(postgres_url, "SELECT count(*) FROM orders") == 5


@pytest.mark.long
async def test_a_cancelled_call_keeps_nothing_and_frees_its_connection(todo, postgres_url):
    tasks = todo(f"{postgres_url}?pool_size=1")
    await titles(tasks)
    with psycopg.connect(postgres_url) as connection:
        connection.execute("LOCK TABLE tasks")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(tasks.call("add_task", user_id="ann", title="Never"), 0.2)
    await tasks.call("add_task", user_id="ann", title="Next")
    assert await titles(tasks) == ["Next"]


@pytest.mark.filterwarnings("error")
@pytest.mark.long
def test_each_event_loop_has_its_own_connections_and_none_is_left_open(shop, postgres_url):
    async def use():
        orders = await asyncio.gather(*(shop.call("open_order", customer="ann") for _ in range(30)))
        assert (await shop.call("place_order", customer="ann", order_id=orders[0]["id"]))["total"] == 0
        return [order["id"] for order in orders]

    shop.use_database(f"{postgres_url}?pool_size=2")
    gc.collect()
    assert sorted(key for _ in range(3) for key in asyncio.run(use())) == list(range(1, 91))
    assert connections_fall_to(postgres_url, 2 + 1 + 1)
    shop.toolset.toolset.close()
    assert connections_fall_to(postgres_url, 0)


async def test_a_transaction_pooler_serves_migrations_bodies_and_handlers(shop, postgres_cluster, postgres_url):
    if find_pgbouncer() is None:
        go_without("PgBouncer")
    with transaction_pooler(postgres_cluster, default_pool_size=2) as port:
        shop.use_database(postgres_cluster.url(postgres_url.rpartition("/")[2], port) + "?pool_size=4")

        async def order():
            opened = await shop.call("open_order", customer="ann")
            return await shop.call("place_order", customer="ann", order_id=opened["id"])

        # Often enough for a driver to prepare each statement, on more connections than the pooler has.
        assert await asyncio.gather(*(order() for _ in range(40))) == [{"total": 0, "currency": "EUR"}] * 40


def turn_tls_on(cluster):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(1))
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (cluster.folder / "cert").write_bytes(certificate.sign(key, hashes.SHA256()).public_bytes(pem))
    (cluster.folder / "key").write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    (cluster.folder / "key").chmod(0o600)
    unprivileged(cluster.folder)
    with (cluster.folder / "data/postgresql.conf").open("a") as settings:
        settings.write("ssl = on\nssl_cert_file = '../cert'\nssl_key_file = '../key'\n")


@pytest.mark.long
async def test_a_neon_url_works_as_pasted_and_service_resumes_after_a_crash(todo, postgres_cluster):
    with throwaway_cluster(durable=False) as cluster:
        url = cluster.url("postgres").replace("postgresql:", "postgres:")
        tasks = todo(f"{url}?sslmode=require&channel_binding=require")
        assert (await tasks.call("list_tasks", user_id="ann")).code == "unavailable", "TLS is not optional"
        turn_tls_on(cluster)
        cluster.stop()
        cluster.start()
        await tasks.call("add_task", user_id="ann", title="Kept")
        cluster.stop("immediate")
        assert (await tasks.call("add_task", user_id="ann", title="Refused")).retryable
        cluster.start()
        assert await titles(tasks) == ["Kept"]
