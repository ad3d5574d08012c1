//! The log as a table of an SQLite file, for the processes of one host.
//!
//! Beside the database lies `PATH-applied`. It holds the announced position, its changes wake
//! observers, and locks on its bytes stand for the records that observers hold.

use super::{Entry, Log};
use crate::{events, system, wait};
use metart::{Error, ErrorKind, Result};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode};
use rustix::fs::inotify;
use std::fmt::Display;
use std::fs::File;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

/// `mtRL` in ASCII.
const APPLICATION_ID: i32 = 0x6d74_524c;
const SCHEMA_VERSION: i32 = 1;
const MAX_RECORD_LEN: usize = 16 << 20;
/// One read stops after this many records, or bytes.
const READ_LIMITS: (usize, usize) = (1024, 4 << 20);

type SharedConnection = Mutex<Option<Connection>>;

pub struct SqliteLog {
    path: PathBuf,
    /// It goes first, so that the last connection can fold the write-ahead log into the database.
    in_use: Option<Arc<InUse>>,
    connection: Arc<SharedConnection>,
    write_ahead_log: File,
    applied: File,
    watcher: Option<OwnedFd>,
    timeout: Duration,
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn failed(path: &Path, cause: impl Display) -> Error {
    Error::new(ErrorKind::Io, format!("cannot use the log {}: {cause}", path.display()))
}

fn not_a_log(path: &Path) -> Error {
    let message = "is some other file, and no replica's log: choose another path";
    Error::new(ErrorKind::Damaged, format!("{} {message}", path.display()))
}

/// Closes the connections that came through a fork, and notes a new one.
///
/// SQLite keeps one record of a file's locks for the whole process, and a fork copies the record but
/// not the locks. A connection that shared it would run with none.
fn register(connection: &Arc<SharedConnection>) {
    static OPEN: Mutex<Vec<(u32, Weak<SharedConnection>)>> = Mutex::new(Vec::new());
    let (mut open, process) =
        (OPEN.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    for inherited in open.iter().filter(|it| it.0 != process).filter_map(|it| it.1.upgrade()) {
        if let Some(connection) = inherited.try_lock().ok().and_then(|mut it| it.take()) {
            _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        }
    }
    open.retain(|it| it.0 == process && it.1.strong_count() > 0);
    open.push((process, Arc::downgrade(connection)));
}

/// The two locks by which SQLite shows that a database is in use, in a form that lasts.
///
/// SQLite's own end when the process closes the file in any other way, as Python's `sqlite3` or a copy
/// does. Another connection would then take itself for the last, and delete the write-ahead log.
struct InUse(#[expect(dead_code, reason = "closing them ends the locks")] [File; 2]);

impl InUse {
    /// The connections of a process share it, since closing it would end their other locks.
    fn of(path: &Path) -> std::io::Result<Arc<InUse>> {
        const SHARED_BYTES: (u64, u64) = (0x4000_0002, 510);
        const INDEX_IN_USE_BYTE: u64 = 128;
        static ALL: Mutex<Vec<([u64; 3], Weak<InUse>)>> = Mutex::new(Vec::new());
        let (mut all, file) =
            (ALL.lock().unwrap_or_else(PoisonError::into_inner), path.metadata()?);
        let key = [std::process::id().into(), file.dev(), file.ino()];
        all.retain(|it| it.1.strong_count() > 0);
        if let Some(known) = all.iter().find(|it| it.0 == key).and_then(|it| it.1.upgrade()) {
            return Ok(known);
        }
        let (database, index) = (File::open(path)?, File::open(with_suffix(path, "-shm"))?);
        system::share_bytes(&database, SHARED_BYTES.0, SHARED_BYTES.1);
        system::share_bytes(&index, INDEX_IN_USE_BYTE, 1);
        let made = Arc::new(InUse([database, index]));
        all.push((key, Arc::downgrade(&made)));
        Ok(made)
    }
}

/// Runs `action` until the database is not busy.
fn retry<T>(
    path: &Path,
    timeout: Duration,
    mut action: impl FnMut() -> rusqlite::Result<T>,
) -> Result<T> {
    let mut start = None;
    loop {
        let cause = match action() {
            Ok(value) => return Ok(value),
            Err(cause) => cause,
        };
        let waited = start.get_or_insert_with(Instant::now).elapsed();
        match cause.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::FileLockingProtocolFailed)
                if waited < timeout =>
            {
                wait::pause(wait::backoff(waited))?
            }
            Some(ErrorCode::DatabaseBusy) => {
                let cause = "another process has stopped in the middle of a write to it";
                let message = format!("the log {} stays locked: {cause}", path.display());
                return Err(Error::new(ErrorKind::Timeout, message));
            }
            Some(ErrorCode::NotADatabase) => return Err(not_a_log(path)),
            Some(ErrorCode::DatabaseCorrupt) => {
                let message = format!("the log {} is damaged: {cause}", path.display());
                return Err(Error::new(ErrorKind::Damaged, message));
            }
            _ => return Err(failed(path, cause)),
        }
    }
}

/// Makes an empty database a log. Any other is checked, and is not written unless it is a log.
fn prepare(path: &Path, connection: &mut Connection, timeout: Duration) -> Result<()> {
    let identify = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) \
                    FROM pragma_application_id, pragma_user_version";
    let found: (i32, i32, i32) =
        retry(path, timeout, || connection.query_row(identify, [], |row| row.try_into()))?;
    match found {
        (0, 0, 0) | (APPLICATION_ID, SCHEMA_VERSION, _) => {}
        (APPLICATION_ID, version, _) => {
            let cause =
                format!("it has version {version}, and this release reads {SCHEMA_VERSION}");
            return Err(failed(path, cause + ": upgrade metart"));
        }
        _ => return Err(not_a_log(path)),
    }
    let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; \
                    PRAGMA journal_size_limit = 8388608";
    retry(path, timeout, || connection.execute_batch(settings))?;
    if found.0 == 0 {
        let schema = format!(
            "CREATE TABLE IF NOT EXISTS log (position INTEGER PRIMARY KEY, record BLOB NOT NULL); \
             PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {SCHEMA_VERSION}"
        );
        retry(path, timeout, || {
            let immediate = rusqlite::TransactionBehavior::Immediate;
            let transaction = connection.transaction_with_behavior(immediate)?;
            transaction.execute_batch(&schema)?;
            transaction.commit()
        })?;
    }
    // The first read opens the write-ahead log.
    retry(path, timeout, || last_position(connection)).map(drop)
}

fn last_position(connection: &Connection) -> rusqlite::Result<u64> {
    let mut query = connection.prepare_cached("SELECT coalesce(max(position), 0) FROM log")?;
    query.query_row([], |row| row.get::<_, i64>(0)).map(|it| it as u64)
}

impl SqliteLog {
    pub fn open(given: &Path, may_create: bool, timeout: Duration) -> Result<SqliteLog> {
        let io = |cause| failed(given, cause);
        if !may_create && !given.exists() {
            let message = format!("there is no replica at {}", given.display());
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        // To SQLite, a relative name such as `:memory:` or `file:x` is no path.
        let path = std::path::absolute(given).map_err(io)?;
        if path.exists() && !path.is_file() {
            return Err(not_a_log(given));
        }
        path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(io)?;
        let shared = Arc::default();
        register(&shared);
        let mut connection = retry(given, timeout, || Connection::open(&path))?;
        retry(given, timeout, || connection.busy_timeout(Duration::ZERO))?;
        prepare(given, &mut connection, timeout)?;
        *shared.lock().unwrap_or_else(PoisonError::into_inner) = Some(connection);

        let path = path.canonicalize().map_err(io)?;
        let mut options = File::options();
        let options = options.read(true).write(true).create(true).truncate(false);
        let mut log = SqliteLog {
            write_ahead_log: File::open(with_suffix(&path, "-wal")).map_err(io)?,
            applied: options.open(with_suffix(&path, "-applied")).map_err(io)?,
            in_use: Some(InUse::of(&path).map_err(io)?),
            path,
            connection: shared,
            watcher: None,
            timeout,
        };
        // It is left over from an earlier file of this name.
        if log.announced() > log.last()? {
            log.applied.write_all_at(&[0; 8], 0).map_err(io)?;
        }
        Ok(log)
    }

    fn run<T>(&self, action: impl Fn(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        retry(&self.path, self.timeout, || self.attempt(&action))
    }

    fn attempt<T>(
        &self,
        action: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        let connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        action(connection.as_ref().ok_or(rusqlite::Error::InvalidQuery)?)
    }
}

impl Log for SqliteLog {
    fn max_record_len(&self) -> usize {
        MAX_RECORD_LEN
    }

    /// The sync comes after the commit. So the database is locked only briefly, and one sync can
    /// serve several writers.
    fn append(&mut self, record: &[u8]) -> Result<u64> {
        let insert = |it: &Connection| {
            it.prepare_cached("INSERT INTO log (record) VALUES (?)")?.insert([record])
        };
        let write = || Ok((self.attempt(insert)?, self.write_ahead_log.sync_data()));
        let (position, synced) = retry(&self.path, self.timeout, || wait::blocking(write))?;
        synced.map(|()| position as u64).map_err(|cause| failed(&self.path, cause))
    }

    fn last(&mut self) -> Result<u64> {
        self.run(last_position)
    }

    fn last_known(&mut self) -> Result<u64> {
        self.last()
    }

    fn read_after(&mut self, position: u64) -> Result<Vec<Entry>> {
        self.run(|connection| {
            let query = "SELECT position, record FROM log WHERE position > ? ORDER BY position";
            let mut query = connection.prepare_cached(query)?;
            let (mut rows, mut entries, mut len) = (query.query([position as i64])?, Vec::new(), 0);
            while entries.len() < READ_LIMITS.0
                && len < READ_LIMITS.1
                && let Some(row) = rows.next()?
            {
                let (position, record): (i64, Vec<u8>) = row.try_into()?;
                len += record.len();
                entries.push((position as u64, record));
            }
            Ok(entries)
        })
    }

    fn wait(&mut self, limit: Duration) -> Result<()> {
        wait::pause(limit)
    }

    fn announce(&mut self, position: u64) {
        let highest = position.max(self.announced());
        _ = self.applied.write_all_at(&highest.to_le_bytes(), 0);
    }

    fn announced(&mut self) -> u64 {
        let mut bytes = [0; 8];
        self.applied.read_exact_at(&mut bytes, 0).map_or(0, |()| u64::from_le_bytes(bytes))
    }

    fn set_watched(&mut self, is_watched: bool) -> Result<()> {
        self.watcher.take().inspect(|it| events::unwatch(it.as_fd()));
        if is_watched {
            let failed =
                |cause| failed(&self.path, format!("cannot watch it with inotify: {cause}"));
            let flags = inotify::CreateFlags::CLOEXEC | inotify::CreateFlags::NONBLOCK;
            let watcher = inotify::init(flags).map_err(failed)?;
            // A writer that is killed before it announces its record still closes the file.
            let changes = inotify::WatchFlags::MODIFY | inotify::WatchFlags::CLOSE_WRITE;
            inotify::add_watch(&watcher, with_suffix(&self.path, "-applied"), changes)
                .map_err(failed)?;
            events::watch(watcher.as_fd())?;
            self.watcher = Some(watcher);
        }
        Ok(())
    }

    fn clear_signals(&mut self) {
        while self.watcher.as_ref().is_some_and(|it| rustix::io::read(it, &mut [0; 1024]).is_ok()) {
        }
    }

    fn hold(&mut self, position: Option<u64>) {
        system::share_bytes_from(&self.applied, position.map(|it| it + 1));
    }

    fn is_held(&mut self, position: u64) -> bool {
        system::is_byte_locked(&self.applied, position)
    }

    fn trim(&mut self, position: u64) -> Result<()> {
        let delete = "DELETE FROM log WHERE position <= ?";
        self.run(|it| it.prepare_cached(delete)?.execute([position as i64])).map(drop)
    }

    fn set_timeout(&mut self, timeout: Duration) {
        self.timeout = timeout;
    }

    fn close(&mut self) {
        self.in_use = None;
        self.connection.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}
