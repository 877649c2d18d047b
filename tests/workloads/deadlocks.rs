//! Two threads each hold one mutex and wait for the other. Another process prints a line once they
//! have been stuck for a while.
use std::process::Command;
use std::sync::{Barrier, Mutex};

static ACCOUNTS: Mutex<u64> = Mutex::new(0);
static JOURNAL: Mutex<u64> = Mutex::new(0);

const ANNOUNCE: &str = "until [ $(grep -l '^202 ' /proc/$PPID/task/*/syscall | wc -l) = 3 ]
                        do sleep 0.01; done; sleep 0.3; echo stuck";

#[inline(never)]
fn transfer(from: &Mutex<u64>, to: &Mutex<u64>, both_hold: &Barrier) {
    let mut first = from.lock().unwrap();
    both_hold.wait();
    *first += *to.lock().unwrap();
}

fn main() {
    let both_hold = Barrier::new(2);
    Command::new("sh").args(["-c", ANNOUNCE]).spawn().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| transfer(&ACCOUNTS, &JOURNAL, &both_hold));
        scope.spawn(|| transfer(&JOURNAL, &ACCOUNTS, &both_hold));
    });
}
