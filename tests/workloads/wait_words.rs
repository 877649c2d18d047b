//! Waits in turn on the locks and other words of Rust's library, as wait_words.c does on glibc's.
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{mpsc, Arc, Barrier, Condvar, Mutex, Once, RwLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

struct Queue {
    is_full: Mutex<bool>,
    filled: Condvar,
    emptied: Condvar,
}

static CACHE: Mutex<u64> = Mutex::new(0);
static TABLE: RwLock<u32> = RwLock::new(0);
static SETUP: Once = Once::new();
/// The file in /proc that shows the latest waiter's system call.
static CALL_FILE: Mutex<Option<PathBuf>> = Mutex::new(None);

/// Waits until the latest waiter is in a futex call other than `previous`, and returns that.
fn await_futex(previous: &str) -> String {
    loop {
        let call = std::fs::read_to_string(CALL_FILE.lock().unwrap().as_ref().unwrap()).unwrap();
        if call.starts_with("202 ") && call != previous {
            return call;
        }
        thread::sleep(Duration::from_millis(1));
    }
}

/// Returns when the new thread has been blocked for a while.
fn start_blocked(routine: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    let (sender, receiver) = mpsc::channel();
    let waiter = thread::spawn(move || {
        sender.send(std::fs::read_link("/proc/thread-self").unwrap()).unwrap();
        routine();
    });
    let path = Path::new("/proc").join(receiver.recv().unwrap()).join("syscall");
    *CALL_FILE.lock().unwrap() = Some(path);
    await_futex("");
    thread::sleep(Duration::from_millis(15));
    waiter
}

fn block<T>(routine: impl FnOnce() + Send + 'static, release: impl FnOnce() -> T) {
    let waiter = start_blocked(routine);
    release();
    waiter.join().unwrap();
}

#[inline(never)]
fn wait_cache() {
    *CACHE.lock().unwrap() += 1;
}

#[inline(never)]
fn wait_table(writes: bool) {
    if writes {
        *TABLE.write().unwrap() += 1;
    } else {
        assert!(*TABLE.read().unwrap() < 9);
    }
}

#[inline(never)]
fn wait_queue(queue: &Queue) {
    let mut is_full = queue.is_full.lock().unwrap();
    while !*is_full {
        is_full = queue.filled.wait(is_full).unwrap();
    }
    *is_full = false;
}

#[inline(never)]
fn wait_room(queue: &Queue) {
    assert!(!*queue.emptied.wait(queue.is_full.lock().unwrap()).unwrap());
}

#[inline(never)]
fn wait_gate(gate: &Barrier) {
    assert!(!gate.wait().is_leader());
}

#[inline(never)]
fn wait_setup() {
    SETUP.call_once(|| unreachable!());
    assert!(SETUP.is_completed());
}

#[inline(never)]
fn wait_stdout() {
    std::io::stdout().write_all(b"{}").unwrap();
}

#[inline(never)]
fn wait_channel(receiver: mpsc::Receiver<()>) {
    receiver.recv().unwrap();
}

#[inline(never)]
fn wait_thread(thread: JoinHandle<()>) {
    thread.join().unwrap();
}

fn main() {
    let guard = CACHE.lock().unwrap();
    block(wait_cache, || drop(guard));
    for writes in [false, true, true, true] {
        let guard = TABLE.write().unwrap();
        block(move || wait_table(writes), || drop(guard));
    }
    let queue = Arc::new(Queue { is_full: Mutex::new(false), filled: Condvar::new(), emptied: Condvar::new() });
    for _ in 0..4 {
        let shared = queue.clone();
        block(move || wait_queue(&shared), || {
            let mut is_full = queue.is_full.lock().unwrap();
            *is_full = true;
            let on_condvar = await_futex("");
            queue.filled.notify_one();
            await_futex(&on_condvar);
        });
    }
    let shared = queue.clone();
    block(move || wait_room(&shared), || queue.emptied.notify_one());
    let gate = Arc::new(Barrier::new(2));
    let shared = gate.clone();
    block(move || wait_gate(&shared), || gate.wait());
    let mut waiter = None;
    SETUP.call_once(|| waiter = Some(start_blocked(wait_setup)));
    waiter.unwrap().join().unwrap();
    let guard = std::io::stdout().lock();
    block(wait_stdout, || drop(guard));
    let (sender, receiver) = mpsc::channel();
    let listener = start_blocked(|| wait_channel(receiver));
    block(|| wait_thread(listener), || sender.send(()).unwrap());
}
