"""When a gateway ends, and when it must not."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest
import sottodb
from processes import eventually, gateways


@pytest.fixture
def store(home):
    return home / "store"


@contextlib.contextmanager
def program(store, text):
    """Runs Python with a client, in a process group of its own, as a shell would."""
    start = "import os, sys, sottodb\nclient = sottodb.connect(sys.argv[1])\n"
    command = [sys.executable, "-u", "-c", start + textwrap.dedent(text), store]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        command, **pipes, text=True, start_new_session=True
    ) as python:
        yield python


def test_close(store):
    with sottodb.connect(store) as client:
        notes = client.create_collection("notes")
        assert len(gateways(store)) == 1
    assert not gateways(store)
    client.close()
    for call in client.heartbeat, notes.count:
        with pytest.raises(sottodb.GatewayError, match="closed"):
            call()


def test_a_collection_keeps_the_gateway_until_it_is_dropped(store):
    notes = sottodb.connect(store).create_collection("notes")
    assert notes.count() == 0
    del notes
    assert not gateways(store)


def test_repeated_connects_leave_one_gateway(store):
    first, *others = [sottodb.connect(store) for _ in range(4)]
    assert len(gateways(store)) == 1
    for client in others:
        client.close()
    assert first.count_collections() == 0
    first.close()
    assert not gateways(store)


def test_connecting_again_disturbs_no_running_call(store):
    with sottodb.connect(store) as client, ThreadPoolExecutor(4) as threads:
        notes = client.create_collection("notes")

        def work(n):
            if n % 8 == 0:
                sottodb.connect(store).close()
            notes.add(ids=str(n), embeddings=[n, 1])

        list(threads.map(work, range(48)))
        assert (notes.count(), len(gateways(store))) == (48, 1)


def test_connecting_again_forgets_a_deleted_key(home, store):
    with sottodb.connect(store):
        shutil.rmtree(home / "config")
        with sottodb.connect(store) as client:
            client.create_collection("notes")
    with sottodb.connect(store) as client:
        assert client.get_collection("notes").count() == 0


def test_nothing_is_sent_to_the_port_of_a_dead_gateway(store):
    with sottodb.connect(store) as client:
        [pid] = gateways(store)
        os.kill(pid, signal.SIGKILL)
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        with pytest.raises(sottodb.GatewayError, match="has ended"):
            client.heartbeat()
        with sottodb.connect(store):
            assert client.count_collections() == 0


def test_it_survives_ctrl_c_and_ends_after_the_exit_handlers(store):
    text = """
        import atexit, signal, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        atexit.register(lambda: print(client.count_collections()))
        try:
            os.killpg(0, signal.SIGINT)
            time.sleep(20)
        except KeyboardInterrupt:
            time.sleep(0.3)
            client.create_collection("notes")
    """
    with program(store, text) as python:
        assert python.stdout.read() == "1\n"
    assert python.returncode == 0
    assert not gateways(store)


def test_forked_children_share_it_and_do_not_end_it(store):
    text = """
        notes = client.create_collection("notes")
        notes.add(ids=["0", "1", "2"], embeddings=[[0], [1], [2]])
        def work(id):
            assert all(notes.get(id)["ids"] == [id] for _ in range(50))
        for id in "12":
            if os.fork() == 0:
                work(id)
                if id == "1":
                    sottodb.connect(sys.argv[1]).close()
                    client.close()
                sys.exit()
        work("0")
        print(os.wait()[1], os.wait()[1], notes.count())
    """
    with program(store, text) as python:
        assert python.stdout.read() == "0 0 3\n"


def test_it_ends_with_a_killed_python_whose_child_lives_on(store):
    text = """
        if os.fork() == 0:
            print(client.count_collections())
            input()
            try:
                client.heartbeat()
            except sottodb.GatewayError as error:
                print(error)
        else:
            os.wait()
    """
    with program(store, text) as python:
        assert python.stdout.readline() == "0\n"
        assert len(gateways(store)) == 1
        python.kill()
        assert eventually(lambda: not gateways(store))
        assert "has ended" in python.communicate("\n")[0]
