//! One stored routine: a 32-bit length, a checksum, and the serialised entry.

use serde::{Deserialize, Serialize};

use crate::code::Image;
use crate::{Key, build_id};

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub key: Key,
    pub image: Image,
    pub info: Vec<u8>,
}

/// Covers the build too, so what another build wrote is never even decoded.
fn checksum(payload: &[u8]) -> [u8; 32] {
    blake3::Hasher::new().update(&build_id()).update(payload).finalize().into()
}

impl Entry {
    pub fn to_bytes(&self) -> Vec<u8> {
        let payload = postcard::to_stdvec(self).expect("an entry is plain data");
        [&(payload.len() as u32).to_le_bytes()[..], &checksum(&payload), &payload].concat()
    }

    /// The entries up to the first that is cut short, without those that are damaged or foreign.
    pub fn read_all(mut bytes: &[u8]) -> impl Iterator<Item = Entry> {
        let frames = std::iter::from_fn(move || {
            let (length, rest) = bytes.split_first_chunk()?;
            let (sum, rest) = rest.split_first_chunk::<32>()?;
            let payload;
            (payload, bytes) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            Some((sum, payload))
        });
        frames
            .filter(|(sum, payload)| **sum == checksum(payload))
            .filter_map(|(_, payload)| postcard::from_bytes(payload).ok())
    }
}
