//! Replicas: their log, their stored form, their history under faults, and each language's interface.
//! `python/tests/test_replicas.py` has their behaviour call by call.

mod cpp;
mod faults;
mod history;
mod log;
mod prompt;
mod rust;
mod stored;

use metart::{Klass, Permit};
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

static DEPOT: LazyLock<PathBuf> =
    LazyLock::new(|| metart_tests::module("depot", ["tests/replicas/depot/depot.h"]));

// SAFETY: the tests keep the library's rules, and use handles only while they hold `load_depot`'s guard.
const PERMIT: Permit = unsafe { Permit::new() };

/// The class `Depot`, and this thread's turn to use handles.
fn load_depot() -> (MutexGuard<'static, ()>, Klass) {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    PERMIT
        .load(&std::env::var_os("DEPOT_MODULE").map_or_else(|| DEPOT.clone(), PathBuf::from))
        .unwrap();
    (turn, metart::get_class("Depot").unwrap())
}
