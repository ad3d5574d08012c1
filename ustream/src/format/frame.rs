//! The signature of a stream, and the frames that follow it.

use crate::error::{damaged, error};
use metart::Result;

pub const VERSION: u8 = 2;
const MAGIC: &[u8; 6] = b"\x89UST\r\n";

/// The length of the signature, and of a frame's header.
pub const HEADER_LEN: usize = 8;
pub const CHECKSUM_LEN: usize = 4;

pub fn signature(is_compressed: bool) -> [u8; HEADER_LEN] {
    let [a, b, c, d, e, f] = *MAGIC;
    [a, b, c, d, e, f, VERSION, is_compressed.into()]
}

/// Whether `bytes` could be the start of a signature.
pub fn begins_like_a_stream(bytes: &[u8]) -> bool {
    bytes.iter().zip(MAGIC).all(|(a, b)| a == b)
}

/// Whether the stream with this signature is compressed.
#[inline(always)]
pub fn is_compressed(bytes: [u8; HEADER_LEN]) -> Result<bool> {
    match (bytes.starts_with(MAGIC), bytes[6], bytes[7]) {
        (true, 1..=VERSION, packing @ (0 | 1)) => Ok(packing == 1),
        (true, 1..=VERSION, _) => Err(damaged("its compression is unknown")),
        (true, version, _) => Err(error!(
            Damaged,
            "the stream has format version {version}, and this release reads up to {VERSION}: \
             it is damaged, or needs a later release"
        )),
        (false, ..) => Err(not_a_stream()),
    }
}

#[cold]
pub fn not_a_stream() -> metart::Error {
    error!(Damaged, "this is no ObjectStream: it does not begin with the signature")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Tag {
    Graph = b'G',
    /// A graph, after which a schema frame describes its new types.
    GraphWithSchema = b'H',
    Schema = b'S',
    /// Other frames, compressed.
    Compressed = b'Z',
    /// Its value is the last graph's checksum.
    End = b'E',
}

/// A tag and a 48-bit value, which is the payload's length for all but the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub tag: Tag,
    pub value: usize,
}

/// The XOR of all eight bytes.
#[inline(always)]
fn parity(mut word: u64) -> u8 {
    word ^= word >> 32;
    word ^= word >> 16;
    (word ^ word >> 8) as u8
}

impl Header {
    #[inline(always)]
    pub fn to_bytes(self) -> [u8; HEADER_LEN] {
        let word = self.tag as u64 | (self.value as u64) << 8;
        (word | u64::from(!parity(word)) << 56).to_le_bytes()
    }

    #[inline(always)]
    pub fn from_bytes(bytes: [u8; HEADER_LEN]) -> Result<Header> {
        let word = u64::from_le_bytes(bytes);
        let tags = [Tag::Graph, Tag::GraphWithSchema, Tag::Schema, Tag::Compressed, Tag::End];
        match tags.into_iter().find(|&tag| tag as u8 == bytes[0]) {
            Some(tag) if parity(word) == 0xff => {
                Ok(Header { tag, value: (word << 8 >> 16) as usize })
            }
            _ => Err(damaged("a frame's header fails its check")),
        }
    }
}

/// The CRC-32 of `bytes`, continued from `earlier`.
#[inline(always)]
pub fn checksum(earlier: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(earlier);
    hasher.update(bytes);
    hasher.finalize()
}

#[inline(always)]
pub fn check(computed: u32, stored: u32) -> Result<()> {
    // A fuzzer would never get past this.
    if computed == stored || cfg!(fuzzing) { Ok(()) } else { Err(damaged("a checksum is wrong")) }
}

/// A complete frame whose checksum is that of its payload alone.
pub fn encode(tag: Tag, payload: &[u8]) -> Vec<u8> {
    let header = Header { tag, value: payload.len() }.to_bytes();
    [&header, payload, &checksum(0, payload).to_le_bytes()].concat()
}

/// Splits what follows a header into the payload and its stored checksum.
#[inline(always)]
pub fn split(rest: &[u8]) -> (&[u8], u32) {
    rest.split_last_chunk().map_or((&[], 0), |(payload, sum)| (payload, u32::from_le_bytes(*sum)))
}

/// The payload of a frame that [`encode`] made, from what follows its header.
pub fn checked_payload(rest: &[u8]) -> Result<&[u8]> {
    let (payload, stored) = split(rest);
    check(checksum(0, payload), stored).map(|()| payload)
}
