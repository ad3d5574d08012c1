//! Compresses a stream's bytes into frames that each hold one LZ4 block.

use super::frame::{self, Tag};
use super::wire::{Cursor, put_varint};
use crate::error::damaged;
use metart::Result;

/// The most uncompressed bytes in a block.
pub const BLOCK_LEN: usize = 1 << 18;

/// The frame for at most [`BLOCK_LEN`] bytes.
pub fn compress(bytes: &[u8]) -> Vec<u8> {
    let mut payload = Vec::new();
    put_varint(&mut payload, bytes.len());
    payload.extend(lz4_flex::block::compress(bytes));
    frame::encode(Tag::Compressed, &payload)
}

/// Replaces `bytes` with what a frame's payload holds.
pub fn decompress(payload: &[u8], bytes: &mut Vec<u8>) -> Result<()> {
    let mut cursor = Cursor(payload);
    bytes.resize(cursor.index(BLOCK_LEN + 1)?, 0);
    match lz4_flex::block::decompress_into(cursor.0, bytes) {
        Ok(len) if len == bytes.len() => Ok(()),
        _ => Err(damaged("a compressed block does not unpack")),
    }
}
