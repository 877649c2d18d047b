use std::hint::black_box;
use std::os::raw::c_char;
use std::sync::{Arc, Condvar, Mutex, OnceLock, RwLock};

type Probe = extern "C" fn(*const u8, *const c_char);

/* These locks guard nothing larger than a word, and so begin with the word that is waited on. */
macro_rules! wait {
    ($probe:expr, $lock:expr, $expected:literal) => {
        $probe($lock as *const _ as *const u8, concat!($expected, "\0").as_ptr().cast());
    };
}

#[derive(Default)]
pub struct Shared {
    count: u64,
    jobs: Mutex<u32>,
    ready: Condvar,
}

static TOTAL: Mutex<u32> = Mutex::new(0);
static TABLES: [RwLock<u32>; 2] = [RwLock::new(0), RwLock::new(0)];
static LATE: OnceLock<Shared> = OnceLock::new();

#[inline(never)]
fn by_reference(probe: Probe, shared: &Shared) {
    wait!(probe, &shared.ready, "field names::Shared.ready: std::*Condvar+0");
    black_box(shared.count);
}

#[inline(never)]
fn by_containers(probe: Probe) {
    let shared = Arc::new(Shared::default());
    let pair = Arc::new((Mutex::new(0u32), Condvar::new()));
    let many: Vec<Shared> = (0..4).map(|_| Shared::default()).collect();
    black_box((&shared, &pair, &many));
    wait!(probe, &shared.jobs, "field names::Shared.jobs: std::*Mutex<u32>+0");
    wait!(probe, &pair.1, "pointer (?pair).1: std::*Condvar+0");
    wait!(probe, &many[2].jobs, "field names::Shared.jobs: std::*Mutex<u32>+0");
    by_reference(probe, black_box(&shared));
}

#[no_mangle]
pub extern "C" fn run(probe: Probe) {
    wait!(probe, &TOTAL, "global names::TOTAL: std::*Mutex<u32>+0");
    wait!(probe, &TABLES[1], "global names::TABLES[1]: std::*RwLock<u32>+0");
    let late = LATE.get_or_init(Shared::default);
    wait!(probe, &late.jobs, "global names::LATE.jobs: std::*Mutex<u32>+0");
    by_containers(probe);
}
