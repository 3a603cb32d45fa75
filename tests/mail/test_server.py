"""`naively mail serve` as a process, through SpamAssassin's own client and over its sockets."""

import grp
import mailbox
import os
import re
import shutil
import socket
import stat
import subprocess
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from mail.samples import classified, counts, message

from naively.files.atomic import taking_turns
from naively.mail.server.connections import MAX_CONNECTIONS
from naively.mail.spam_filter import SpamFilter


@pytest.fixture
def serve(taught):
    """Start a server on the socket `s`. Keywords such as `resident_SAVE_SECONDS` set its limits."""
    started = []

    def start(*words, **limits):
        code = ["from naively.mail.server import connections, resident"]
        code += [f"{name.replace('_', '.', 1)} = {value}" for name, value in limits.items()]
        code += ["from naively.cli.app import main", "main()"]
        command = [sys.executable, "-c", "; ".join(code), "mail", "serve", "-m", "m"]
        server = subprocess.Popen([*command, "--socket", "s", *words], stderr=subprocess.PIPE)
        started.append(server)
        server.greeting = next(line for line in server.stderr if not line.startswith(b"Compiling"))
        assert server.greeting.startswith(b"Listening on ")
        return server

    yield start
    for server in started:
        server.kill()
        server.communicate()


@pytest.fixture
def spamc():
    if not shutil.which("spamc") and not os.environ.get("CI"):
        pytest.skip("needs spamc")

    def call(raw, *words, to=("-U", "s")):
        done = subprocess.run(["spamc", *to, "-x", *words], input=raw, capture_output=True)
        return done.returncode, done.stdout

    return call


def connected():
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(20)
    client.connect("s")
    return client


def ask(first_line, raw, *headers):
    with connected() as client, client.makefile("rb") as stream:
        lines = [first_line, *headers, f"Content-length: {len(raw)}", "", ""]
        client.sendall("\r\n".join(lines).encode() + raw)
        return stream.read()


def tell(label, raw):
    return ask("TELL SPAMC/1.5", raw, f"Message-class: {label}", "Set: local")


def held():
    return SpamFilter("m").model.counts.class_counts.tolist()


def test_spamc_filters_as_the_command_does(serve, spamc, program):
    serve()
    spam, ham = b"X-Naively: ham\n" + message("spam", 99), message("ham", 99)
    command = [*program, "mail", "filter", "-m", "m"]
    filtered = subprocess.run(command, input=spam, capture_output=True).stdout
    assert filtered.startswith(b"X-Naively: spam, ")
    for words in ([], ["--headers"]):
        assert spamc(spam, *words) == (0, filtered)
    assert ask("PROCESS SPAMC/1.5", zlib.compress(spam), "Compress: zlib").endswith(filtered)
    large = ham.replace(b"\n", b"\r\n") + bytes(range(256)) * 20_000
    header, _, rest = spamc(large, "-s", "50000000")[1].partition(b"\r\n")
    assert (header[:14], rest) == (b"X-Naively: ham", large)
    status, scores = spamc(spam, "-c")
    assert (status, scores[-5:]) == (1, b"/4.6\n")
    assert spamc(ham, "-c")[0] == 0
    assert spamc(b"", "-K") == (0, b"SPAMD/1.5 0\n")
    assert spamc(ham, "-y") == (0, b"NAIVELY_HAM")
    assert spamc(ham, "-r") == (0, b"")
    assert spamc(spam, "-R")[1].startswith(scores + b"naively: spam, p_spam=0.99")
    for_exim = rb"SPAMD/1.1 0 EX_OK\r\nSpam: True ; [\d.]+ / 4.6\r\n\r\nnaively: spam.*\n"
    assert re.fullmatch(for_exim, ask("REPORT SPAMC/1.2", spam))


def test_the_documented_unit_and_recipe_deliver_mail(serve, spamc, tmp_path):
    if not shutil.which("procmail") and not os.environ.get("CI"):
        pytest.skip("needs procmail")
    guide = (Path(__file__).parents[2] / "docs/mail-server.md").read_text()
    options = re.search("^ExecStart=.* mail serve (.*)", guide, re.MULTILINE)[1]
    serve(*options.replace("%h/mail.nb", "m").replace("%h", ".").split())
    recipe = re.search("```procmail\n(.*?)```", guide, re.DOTALL)[1].replace("$HOME", ".")
    Path("rc").write_text(f"MAILDIR={tmp_path}\nDEFAULT={tmp_path}/Inbox/\n{recipe}")
    for label, folder in (("spam", "Junk"), ("ham", "Inbox")):
        raw, box = message(label, 99), mailbox.Maildir(folder)
        subprocess.run(["procmail", "-m", "./rc"], input=raw, check=True)
        assert [mail["X-Naively"].partition(",")[0] for mail in box] == [label]


def test_spamc_teaches_moves_and_forgets(serve, spamc, cli):
    before, raw, server = counts("m"), Path("new-spam").read_bytes(), serve()
    shutil.copyfile("m", "by-command")
    assert b"successfully" in spamc(raw, "-L", "spam")[1]
    assert b"already" in spamc(raw, "-L", "spam")[1]
    assert b"successfully" in spamc(raw, "-L", "ham")[1]
    cli("mail", "train", "-m", "by-command", "--ham", "new-spam")
    assert counts("m") == counts("by-command")
    assert b"p_spam=%.6f\n" % classified(cli, "new-spam").p_spam[0] in spamc(raw)[1]
    assert stat.S_IMODE(os.stat("m.journal").st_mode) == 0o600
    assert b"successfully" in spamc(raw, "-L", "forget")[1]
    assert b"already" in spamc(raw, "-L", "forget")[1]
    server.terminate()
    assert server.wait() == 0
    assert (counts("m"), Path("m.journal").exists(), Path("s").exists()) == (before, False, False)


def test_who_may_connect_and_teach(serve, spamc, cli):
    raw, server = message("spam", 99), serve("--port", "0")
    assert stat.S_IMODE(os.stat("s").st_mode) == 0o600
    port = re.search(r"127\.0\.0\.1:(\d+)", server.greeting.decode())[1]
    assert spamc(raw, "-c", to=("-d", "127.0.0.1", "-p", port))[0] == 1
    status, said = spamc(raw, "-L", "spam", to=("-d", "127.0.0.1", "-p", port))
    assert (status > 1, b"learned" in said, held()) == (True, False, [40, 40])
    for words, cause in (
        (["--socket", "s"], "already listening"),
        (["--port", port], "already in use"),
        (["--socket", "new-ham"], "not a socket"),
        (["--socket", "t", "--group", "no such group"], "no group"),
        (["--socket", "t" * 200], "too long"),
        (["--port", "0", "--group", "mail"], "applies to a --socket"),
        ([], "--socket PATH or --port N"),
    ):
        assert cause in cli("mail", "serve", "-m", "m", *words, fails=True).err
    assert (Path("s").is_socket(), Path("new-ham").is_file(), Path("t").exists()) == (1, 1, 0)
    server.kill()
    server.wait()
    serve("--group", grp.getgrgid(os.getgid()).gr_name)
    assert stat.S_IMODE(os.stat("s").st_mode) == 0o660


def test_acknowledged_lessons_survive_a_kill(serve):
    server, acknowledged = serve(resident_SAVE_SECONDS=0.01), []

    def teach(first):
        for number in range(first, 10_000, 4):
            try:
                if b"DidSet" not in tell("spam", message("spam", number)):
                    return
            except OSError:
                return
            acknowledged.append(number)
            if len(acknowledged) > 60:
                server.kill()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(teach, range(100, 104)))
    server.wait()
    serve()
    assert 60 < len(acknowledged) <= held()[1] - 40 <= len(acknowledged) + 4
    assert not any(b"DidSet" in tell("spam", message("spam", number)) for number in acknowledged)


def test_the_command_and_the_server_keep_each_other_s_lessons(serve, cli):
    serve(resident_SAVE_SECONDS=0.05)
    shutil.copyfile("m", "alone")
    for number in range(100, 140):
        Path(f"{number}.eml").write_bytes(message("ham", number))
    with ThreadPoolExecutor(1) as pool:
        replies = pool.map(lambda n: tell("ham", message("ham", n)), range(100, 130))
        for number in range(130, 140):
            cli("mail", "train", "-m", "m", "--ham", f"{number}.eml")
    assert all(b"DidSet" in reply for reply in replies)
    cli("mail", "train", "-m", "alone", *(f"--ham={number}.eml" for number in range(100, 140)))
    assert counts("m") == counts("alone")
    cli("mail", "train", "-m", "m", "--ham", "spam", "--spam", "ham")
    expected = b"p_spam=%.6f\n" % classified(cli, "new-spam").p_spam[0]
    assert expected in ask("PROCESS SPAMC/1.5", message("spam", 99))


def test_verdicts_go_on_while_the_file_is_busy_or_damaged(serve):
    raw, whole = message("spam", 99), Path("m").read_bytes()
    serve(resident_LESSON_PATIENCE=0.3)
    with taking_turns("m"), ThreadPoolExecutor(1) as pool:
        lesson = pool.submit(tell, "spam", raw)
        assert b"Spam: True" in ask("CHECK SPAMC/1.5", raw)
        assert lesson.result().startswith(b"SPAMD/1.0 75 ")
    Path("m").write_bytes(whole[:1000])
    assert b"Spam: True" in ask("CHECK SPAMC/1.5", raw)
    assert tell("spam", raw).startswith(b"SPAMD/1.0 74 ")
    Path("m").write_bytes(whole)
    assert b"DidSet" in tell("spam", raw)
    assert held() == [40, 41]


def test_slow_and_broken_clients_hold_up_no_other(serve):
    serve(connections_PATIENCE=600, connections_CROWDED_PATIENCE=0.2)
    idle = [connected() for _ in range(2 * MAX_CONNECTIONS)]
    idle[-1].sendall(b"CHECK SPAMC/1.5\r\nContent-length: 9\r\n\r\nhalf")
    idle[-2].sendall(b"PROCESS SPAMC/1.5\r\nContent-length: 2000000\r\n\r\n" + b"x" * 2_000_000)
    assert ask("GET / HTTP/1.1", b"").startswith(b"SPAMD/1.0 76 ")
    assert b"Spam: False" in ask("CHECK SPAMC/1.5", message("ham", 99))
    assert idle[0].recv(1) == b""
    for client in idle:
        client.close()


def test_a_client_that_trickles_is_dropped(serve):
    serve(connections_PATIENCE=0.2)
    with connected() as client, pytest.raises(ConnectionError):
        client.sendall(b"TELL SPAMC/1.5\r\nSet: local\r\nMessage-class: ham\r\n")
        client.sendall(b"Content-length: 9999\r\n\r\n")
        for _ in range(400):
            client.sendall(b"x")
            time.sleep(0.05)
    assert held() == [40, 40]


def test_a_server_with_no_log_finishes_its_requests_and_leaves_its_successor_s_socket(serve):
    first = serve()
    first.stderr.close()
    first.stderr = None
    with connected() as client:
        client.sendall(b"CHECK SPAMC/1.5\r\n")
        assert ask("GET / HTTP/1.1", b"").startswith(b"SPAMD/1.0 76 ")
        Path("s").unlink()
        serve()
        first.terminate()
        time.sleep(0.2)
        client.sendall(b"Content-length: 1\r\n\r\nx")
        assert b"Spam: False" in client.recv(1000)
    first.wait()
    assert ask("PING SPAMC/1.5", b"") == b"SPAMD/1.5 0 PONG\r\n"
