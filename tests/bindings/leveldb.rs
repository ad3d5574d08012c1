//! Writes a database, opens it again, and lists it.

include!(concat!(env!("OUT_DIR"), "/db.rs"));

use leveldb::{DB, Options, ReadOptions, WriteOptions};
use metart::{Owned, Result};

fn open() -> Result<Owned<DB>> {
    let (mut options, mut db) = (Options::new()?, std::ptr::null_mut());
    options.create_if_missing = true;
    // SAFETY: `Open` stores a new database there, for the caller to delete.
    unsafe {
        let status = DB::open(&options, "fruit", &mut db)?;
        assert!(status.ok(), "{}", status.to_string()?);
        Ok(Owned::from_raw(db).unwrap())
    }
}

fn main() -> Result<()> {
    let (mut db, write, read) = (open()?, WriteOptions::new(), ReadOptions::new());
    for (key, value) in [("lime", &b"\xff\0"[..]), ("apple", b"red"), ("plum", b"blue")] {
        assert!(db.put(&write, key, value)?.ok());
    }
    assert!(db.delete(&write, "plum")?.ok());
    drop(db);

    let (mut db, mut value) = (open()?, std_::string::new());
    // SAFETY: `Get` only assigns to the string.
    unsafe {
        assert!(db.get(&read, "plum", &mut value)?.is_not_found());
        assert!(db.get(&read, "apple", &mut value)?.ok() && value == "red");
    }

    // SAFETY: the caller deletes an iterator, and this one is dropped before its database.
    let mut entry = unsafe { Owned::from_raw(db.new_iterator(&read)?.unwrap()) }.unwrap();
    let mut entries = Vec::new();
    entry.seek_to_first()?;
    while entry.valid()? {
        let (key, value) = (entry.key()?.to_string()?, entry.value()?.to_string_bytes()?);
        entries.push(format!("{key}={}", value.escape_ascii()));
        entry.next()?;
    }
    println!("{}", entries.join(" "));
    Ok(())
}
