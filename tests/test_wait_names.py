"""Each wait gets its kind, its object, the user's line, and the thread that it waited for."""

import collections
import functools
import re

import pytest

from support import only, run
from waiting import build_rust, evidence, source_line, without_libc_symbols

# The function that waits, the kind, the object, the number of waits, its line, and who ends them.
C_WAITS = [
    ("wait_cache", "mutex", "cache.lock", 1, "cache.lock", "hold"),
    ("wait_shard", "mutex", "shards[3].mu", 1, "PASS(mutex)", "hold"),
    ("wait_shard", "mutex", "shards[5].mu", 1, "PASS(mutex)", "hold"),
    ("wait_robust", "mutex", "robust_lock", 1, "robust_lock", "hold"),
    ("wait_inheriting", "mutex", "inheriting_lock", 1, "inheriting_lock", "hold"),
    ("wait_tray", "mutex", "tray.mutex", 1, "mutex_lock", "hold"),
    ("wait_account", "mutex", "account.guard", 1, "mutex_lock", "hold"),
    ("wait_journal", "mutex", "journal.latch", 1, "mutex_lock", "hold_journal"),
    ("wait_queue", "condvar", "queue.filled", 4, "cond_wait", "fill_queue"),
    ("wait_queue", "mutex", "queue.lock", 4, "cond_wait", "fill_queue"),
    ("wait_table", "rwlock", "table_lock", 3, "rdlock", "hold_table"),
    ("wait_gate", "barrier", "gate", 4, "barrier_wait", "open_gate"),
    ("wait_tokens", "semaphore", "tokens", 1, "sem_wait", "post_token"),
    ("wait_setup", "once", "setup_once", 1, "pthread_once", "run_setup"),
    ("wait_raw", "futex", "raw_word", 1, "SYS_futex", "wake_raw"),
    ("wait_stdout", "stdio", "stdio's lock on stdout", 1, "fputs", "hold_stream"),
    ("wait_stream", "stdio", "stdio's lock", 1, "fprintf", "hold_stream"),
    ("wait_loader", "loader", "the dynamic loader's lock", 1, "dl_iterate_phdr", "hold_loader"),
]

C_BUILDS = {
    "gcc-O2": ("gcc", "-O2"),
    "gcc-O0": ("gcc", "-O0"),
    "clang-O2": ("clang", "-O2"),
    "clang-O0": ("clang", "-O0"),
    "static": ("gcc", "-static"),
    "libc-symbols": ("gcc", "-O2"),
}
TCP_ROUNDS = 5


def bare_function(row, separator):
    """A thread that blocks while its process exits has no function."""
    return (row["function"] or "").split(separator)[0]


def name_of(row):
    """Without the address, which tells a library's lock from another that was met by chance."""
    return row["object"].split(" (0x")[0]


@pytest.fixture(scope="module")
def words(build, record):
    @functools.cache
    def record_build(name):
        compiler, flag = C_BUILDS[name]
        under = [] if name == "libc-symbols" else without_libc_symbols()
        return record(build("wait_words.c", flag, compiler=compiler), under=under)

    return record_build


@pytest.mark.parametrize("name", C_BUILDS)
def test_each_word_is_one_row_with_its_name_line_and_waker(words, name):
    rows = words(name).rows("waits")
    for function, kind, label, count, text, waker in C_WAITS:
        row = only([row for row in rows if name_of(row) == label], function=function)
        assert (row["kind"], row["wait_count"]) == (kind, count)
        assert text in source_line(row)
        assert row["waker_function"] == waker, label
    joined = only(rows, function="wait_thread", kind="join")
    assert joined["object"] == "thread lingerer/linger"
    assert "lingerer" in joined["waker_thread"]


@pytest.mark.parametrize("name", C_BUILDS)
def test_locks_in_malloc_and_the_kernel_are_said_in_words(words, name):
    def waited(function, kind):
        rows = words(name).rows("waits", "--filter", f"function={function}")
        return max((row for row in rows if row["kind"] == kind), key=lambda row: row["wait_count"])

    main, other = waited("wait_main_arena", "allocator"), waited("wait_other_arena", "allocator")
    has_symbols = name in ("static", "libc-symbols")
    detail = " on the main arena" if has_symbols else ""
    assert name_of(main) == "malloc's lock" + detail
    assert other["object"].startswith("malloc's lock on a thread's arena")
    assert "realloc" in source_line(main) and "realloc" in source_line(other)
    memory_map = waited("wait_memory_map", "kernel_lock")
    assert memory_map["object"].startswith("the kernel's mmap lock")
    assert "mmap" in source_line(memory_map)


def test_a_shared_mutex_is_one_object_with_a_waker_in_another_process(words):
    row = only(words("gcc-O2").rows("waits"), function="wait_ledger", kind="mutex")
    assert (row["object"], row["wait_count"]) == ("ledger.shared", 2)
    wakes = words("gcc-O2").rows("wakes", "--filter", "object=ledger.shared")
    first = only([wake for wake in wakes if "keeper" in wake["from_thread"]], count=1)
    assert "clerk" in first["to_thread"]


def test_without_debug_information_symbols_and_users_give_the_names(build, record):
    rows = record(build("wait_words.c", "-g0"), under=without_libc_symbols()).rows("waits")
    assert only(rows, function="wait_cache", kind="mutex")["object"] == "cache+0x8"
    assert only(rows, function="wait_table", kind="rwlock")["object"] == "table_lock"
    for function in ("wait_account", "wait_journal", "wait_tray"):
        row = only(rows, function=function, kind="mutex")
        assert row["object"].startswith(f"mutex in {function} (0x")


def function_names(program):
    """Each function's name by the text that stands for it once the program is stripped."""
    symbols = (line.split() for line in run("nm", "--defined-only", program).stdout.splitlines())
    return {f"stripped+{int(address, 16):#x}": name for address, _, name in symbols}


@pytest.mark.parametrize("link", ["-pie", "-static"])
def test_a_stripped_program_names_words_by_the_code_that_uses_them(build, record, tmp_path, link):
    program = build("wait_words.c", link)
    run("strip", program, "-o", tmp_path / "stripped")
    names = function_names(program)
    found = collections.Counter()
    for row in record(tmp_path / "stripped", under=without_libc_symbols()).rows("waits"):
        site = bare_function(row, "..")
        found[names.get(site), row["kind"], row["wait_count"]] += 1
        if row["kind"] in ("mutex", "futex") and site in names:
            assert re.fullmatch(rf"{row['kind']} in {re.escape(site)} \(0x\w+\).*", row["object"])

    # Only the futex call itself is left to tell the kind of a static program's wait.
    known = {"mutex": "mutex", "rwlock": "rwlock", "loader": "mutex"}
    expected = collections.Counter(
        (function, known.get(kind, "futex") if link == "-static" else kind, count)
        for function, kind, _, count, _, _ in C_WAITS
    )
    assert not expected - found
    assert found["wait_thread", "join", 1] == 1


@pytest.mark.parametrize("compiler, level", [("g++", "-O2"), ("g++", "-O0"), ("clang++", "-O2")])
def test_cpp(build, record, compiler, level):
    program = build("wait_words.cpp", "-std=c++20", level, compiler=compiler)
    rows = record(program, under=without_libc_symbols()).rows("waits")
    for function, kind, label, text in [
        ("wait_cache", "mutex", "store::cache.lock", "lock_guard"),
        ("wait_queue", "condvar", "store::Queue.filled", "filled.wait"),
        ("wait_table", "rwlock", "table_lock", "shared_lock"),
        ("wait_setup", "once", "setup_once", "call_once"),
        ("wait_settings", "once", "wait_settings::settings", "static pthread_t"),
        ("wait_latch", "barrier", "start_line", "start_line.wait"),
        ("wait_tokens", "semaphore", "tokens", "acquire"),
        ("wait_gate", "barrier", "barrier in wait_gate", "arrive_and_wait"),
        ("wait_future", "futex", "", "->wait"),
        ("wait_thread", "join", "thread lingerer", "->join"),
    ]:
        row = only([row for row in rows if bare_function(row, "(") == function], kind=kind)
        assert name_of(row).split("/")[0] == label or not label
        assert text in source_line(row)


@pytest.mark.parametrize("level", ["0", "3"])
def test_rust(record, tmp_path, level):
    program = build_rust(tmp_path, "wait_words.rs", f"-Copt-level={level}")
    rows = record(program, under=without_libc_symbols()).rows("waits", "--sort", "wait_s")
    # Once woken, a thread may wait a moment more for the mutex inside the barrier.
    for brief in [row for row in rows if row["kind"] == "barrier"][1:]:
        rows.remove(brief)
    for function, kind, label, count in [
        ("wait_cache", "mutex", "wait_words::CACHE", 1),
        ("wait_table", "rwlock", "wait_words::TABLE", 4),
        ("wait_queue", "condvar", "wait_words::Queue.filled", 4),
        ("wait_queue", "mutex", "wait_words::Queue.is_full", 4),
        ("wait_room", "condvar", "wait_words::Queue.emptied", 1),
        ("wait_stdout", "stdio", "stdio's lock", 1),
        ("wait_gate", "barrier", None, 1),
        ("wait_setup", "once", None, 1),
        ("wait_channel", "futex", None, 1),
    ]:
        row = only(rows, function=f"wait_words::{function}", kind=kind)
        assert (row["object"], row["wait_count"]) == (label or row["object"], count)
        assert row["file"].endswith("wait_words.rs")
        assert row["waker_file"].endswith("wait_words.rs")


def test_stripped_rust_keeps_its_locks(record, tmp_path):
    program = build_rust(tmp_path, "wait_words.rs", "-O")
    run("strip", program)
    rows = record(program, under=without_libc_symbols()).rows("waits")
    assert only(rows, kind="rwlock")["wait_count"] == 4
    assert only(rows, kind="mutex", wait_count=4)


@pytest.fixture(scope="module")
def files(build, record):
    # The sampling timer would be most of the interrupts that can hide a packet's sender.
    return record(build("wait_files.c"), options=["--rate", 19], under=without_libc_symbols())


def test_files_pipes_and_sockets_have_their_path_or_peer(files):
    rows = files.rows("waits")
    folder, port = files.path.parent, files.truth["port"]
    for function, kind, label, waker in [
        ("wait_fifo", "pipe", f"{folder}/first.fifo", "feed"),
        ("wait_fifo", "pipe", f"{folder}/second.fifo", "feed"),
        ("wait_accept", "socket", f"tcp port {port}", "connect_to"),
        ("wait_client", "socket", f"tcp to 127.0.0.1:{port}", "feed"),
        ("wait_unix", "socket", "unix socket service.sock", "feed"),
        ("wait_poll", "poll", "poll in wait_poll", "feed"),
        ("wait_flock", "file_lock", f"{folder}/jobs.lock", "hold_flock"),
        ("wait_range", "file_lock", f"{folder}/table.db", "hold_range"),
    ]:
        row = only(rows, object=label, kind=kind, function=function)
        count = TCP_ROUNDS if label.startswith("tcp") else 1
        assert (row["waker_function"], row["wait_count"]) == (waker, count)
    server = only(rows, function="wait_server", kind="socket")
    assert server["object"].startswith(f"tcp port {port} from 127.0.0.1:")
    assert "eventpoll" in only(rows, function="wait_epoll", kind="poll")["object"]
    assert "eventfd" in only(rows, function="wait_event", kind="other")["object"]


def test_a_pipe_and_a_child_name_the_other_process(files):
    pipe = only(files.rows("waits"), function="wait_pipe", kind="pipe")
    assert (pipe["object"], pipe["waker_process"]) == ("pipe from echo to wait_files", "echo")
    child = only(files.rows("waits"), function="wait_child", kind="child")
    assert "helper" in child["waker_thread"]


def test_a_timer_has_no_waker(files):
    row = only(files.rows("waits"), function="wait_time", kind="sleep")
    assert (row["waker"], row["waker_thread"], row["waker_function"]) == ("interrupt", None, None)


def test_waits_for_the_disk(files):
    if not files.truth["syncs"] or not files.truth["faults"]:
        pytest.skip("the folder for temporary files is not on a disk")
    rows = files.rows("waits")
    assert only(rows, function="wait_sync", kind="file")["object"].endswith("/journal.log")
    assert "volatile" in source_line(only(rows, function="wait_page", kind="page_fault"))


@pytest.fixture(scope="module")
def holding(build, record):
    @functools.cache
    def record_mode(mode):
        options = ["--rate", 999]
        return record(build("holders.c"), mode, options=options, under=without_libc_symbols())

    return record_mode


@pytest.mark.parametrize(
    "mode, callee", [("compute", "sort_entries"), ("sleep", "back_off"), ("read", "fetch_entries")]
)
def test_the_holder_is_named_with_what_it_did(holding, mode, callee):
    row = only(holding(mode).rows("waits"), object="cache.lock")
    assert row["holder_function"] == row["waker_function"] == "cache_evict"
    assert "unlock" in source_line(row, "waker_")
    # A holder that has no CPU can only be placed where it lets go.
    assert callee in source_line(row, "holder_") or (
        mode == "compute" and holding(mode).summary["ready_s"] > holding(mode).summary["cpu_s"] / 2
    )


def test_a_finding_says_what_the_holder_did(holding):
    finding = only(holding("turns").rows("findings"), kind="lock")
    assert (finding["object"], finding["function"]) == ("cache.lock", "cache_refresh")
    holds = evidence(finding, "holds")[0]
    assert holds["function"] == "cache_refresh"
    assert "inside back_off" in holds["remark"]


def test_percentiles_match_the_holds(holding):
    row = only(holding("sleep").rows("waits"), object="cache.lock")
    holds = sorted(holding("sleep").truth["holds_s"])
    assert row["wait_count"] == len(holds) == 20
    assert 0.8 * holds[9] < row["p50_s"] < 0.8 * holds[17] < row["p90_s"] <= row["p99_s"]
    assert row["p99_s"] <= row["longest_s"]


def test_wakes_lead_from_the_holder_to_each_waiter(holding):
    rows = holding("sleep").rows("wakes", "--filter", "object=cache.lock")
    assert len({row["to_thread"] for row in rows}) == len(rows) == 20
    for row in rows:
        assert "evicter" in row["from_thread"] and "getter" in row["to_thread"]
        assert (row["count"], row["object"]) == (1, "cache.lock")
