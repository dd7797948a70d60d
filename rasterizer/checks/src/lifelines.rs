//! Keeps the table that says which objects still exist. See [`swrast_state::lifeline`].

use std::collections::{BTreeSet, VecDeque};
use std::sync::atomic::Ordering::Relaxed;

use swrast_platform::{Mutex, PerProcess};
use swrast_state::image::ViewRecord;
use swrast_state::lifeline::{ENTRIES, Entry, Fate, Token};
use swrast_state::sampler::{SamplerRecord, SamplerState};

/// So many entries are left alone after their objects have gone, and still say how.
const RESTING_ENTRIES: usize = 1 << 16;

/// What shaders use in place of the records of objects that are gone. Which one they get tells them the fate.
static EMPTY_VIEWS: [ViewRecord; Fate::ALL.len()] = [ViewRecord::EMPTY; _];
static DEFAULT_SAMPLERS: [SamplerRecord; Fate::ALL.len()] = [const { SamplerRecord::new(&SamplerState::DEFAULT) }; _];

static TABLE: PerProcess<Table> = PerProcess::new();

struct Table {
    /// Relaxed: the registry's lock orders the driver's changes, and a submission carries them to shaders.
    entries: Box<[Entry]>,
    registry: Mutex<Registry>,
}

#[derive(Default)]
struct Registry {
    /// The number of entries that have ever been given out.
    used: u32,
    /// The tokens of the objects that are gone, oldest first.
    released: VecDeque<Token>,
    /// Pairs of an object and one that ends with it, and the same pairs the other way round.
    dependents: BTreeSet<(Token, Token)>,
    dependencies: BTreeSet<(Token, Token)>,
}

impl Default for Table {
    fn default() -> Self {
        // SAFETY: an entry is integers, for which zero is valid. Pages that are never used are never committed.
        let entries = unsafe { Box::new_zeroed_slice(ENTRIES as usize).assume_init() };
        let table =
            Self { entries, registry: Mutex::new(Registry { used: Token::NULL_SAMPLER.0 + 1, ..Registry::default() }) };
        table.entry(Token::UNWRITTEN).fate.store(Fate::Unwritten as u32, Relaxed);
        for (token, record) in
            [(Token::NULL, EMPTY_VIEWS.as_ptr() as u64), (Token::NULL_SAMPLER, DEFAULT_SAMPLERS.as_ptr() as u64)]
        {
            table.entry(token).token.store(token.0, Relaxed);
            table.entry(token).record.store(record, Relaxed);
        }
        table
    }
}

/// The second halves of the pairs that begin with `first`.
fn partners(pairs: &BTreeSet<(Token, Token)>, first: Token) -> Vec<Token> {
    pairs.range((first, Token(0))..=(first, Token(u32::MAX))).map(|&(_, second)| second).collect()
}

impl Table {
    fn entry(&self, token: Token) -> &Entry {
        &self.entries[token.index()]
    }

    fn begin(&self) -> Option<Token> {
        let mut registry = self.registry.lock();
        let token = if registry.released.len() > RESTING_ENTRIES || registry.used == ENTRIES {
            Token(registry.released.pop_front()?.0.wrapping_add(ENTRIES))
        } else {
            registry.used += 1;
            Token(registry.used - 1)
        };
        self.entry(token).token.store(token.0, Relaxed);
        self.entry(token).fate.store(Fate::Alive as u32, Relaxed);
        Some(token)
    }

    /// Gives a fate to an object and to all that depend on it. One that has ended before keeps its first.
    fn end(&self, registry: &mut Registry, token: Token, fate: u32) {
        if self.entry(token).fate.compare_exchange(Fate::Alive as u32, fate, Relaxed, Relaxed).is_err() {
            return;
        }
        for dependency in partners(&registry.dependencies, token) {
            registry.dependencies.remove(&(token, dependency));
            registry.dependents.remove(&(dependency, token));
        }
        partners(&registry.dependents, token).into_iter().for_each(|dependent| self.end(registry, dependent, fate));
    }
}

/// The address of the table, for shaders.
pub(crate) fn table_address() -> u64 {
    TABLE.get().entries.as_ptr() as u64
}

/// The address of the record that a descriptor's `reference` leads to, unless its object is known to be gone.
pub(crate) fn follow(reference: u64) -> Option<u64> {
    if !crate::enabled().bounds {
        return Some(reference);
    }
    let entry = TABLE.get().entry(Token(reference as u32));
    let is_alive = entry.token.load(Relaxed) == reference as u32 && entry.fate.load(Relaxed) == Fate::Alive as u32;
    is_alive.then(|| entry.record.load(Relaxed))
}

/// So many objects exist that the table is full.
#[derive(Debug)]
pub struct TooManyObjects;

impl std::fmt::Display for TooManyObjects {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the bounds check follows at most {ENTRIES} allocations, buffers, images, views and samplers")
    }
}

/// An object's entry in the table. It holds nothing while the bounds check is off.
pub struct Lifeline {
    token: Option<Token>,
    when_dropped: Fate,
}

impl Lifeline {
    /// That of something which is no object, and which no descriptor names.
    pub const NONE: Self = Self { token: None, when_dropped: Fate::Alive };

    /// That of a new object.
    #[inline]
    pub fn new(when_dropped: Fate) -> Result<Self, TooManyObjects> {
        let token = crate::enabled().bounds.then(|| TABLE.get().begin().ok_or(TooManyObjects)).transpose()?;
        Ok(Self { token, when_dropped })
    }

    /// Makes the object end with another, which may have ended already.
    #[inline]
    pub fn depend_on(&self, other: &Self) {
        let Some((token, other)) = self.token.zip(other.token) else { return };
        let table = TABLE.get();
        let mut registry = table.registry.lock();
        match [token, other].map(|token| table.entry(token).fate.load(Relaxed)) {
            [own, _] if own != Fate::Alive as u32 => {}
            [_, fate] if fate != Fate::Alive as u32 => table.end(&mut registry, token, fate),
            _ => {
                registry.dependents.insert((other, token));
                registry.dependencies.insert((token, other));
            }
        }
    }

    /// Ends the object for shaders, although the driver may keep it.
    #[inline]
    pub fn end(&self, fate: Fate) {
        if let Some(token) = self.token {
            TABLE.get().end(&mut TABLE.get().registry.lock(), token, fate as u32);
        }
    }

    /// What a descriptor holds for a buffer.
    #[inline]
    pub fn token(&self) -> Token {
        self.token.unwrap_or_default()
    }

    /// What a descriptor holds for a view or a sampler: the address of its record, or a token that leads there.
    #[inline]
    pub fn reference<T>(&self, record: &T) -> u64 {
        let address = std::ptr::from_ref(record) as u64;
        let Some(token) = self.token else { return address };
        TABLE.get().entry(token).record.store(address, Relaxed);
        token.0.into()
    }
}

impl Drop for Lifeline {
    #[inline]
    fn drop(&mut self) {
        if let Some(token) = self.token {
            self.end(self.when_dropped);
            TABLE.get().registry.lock().released.push_back(token);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_rests_before_it_serves_another_object_under_another_token() {
        let table = Table::default();
        let tokens: Vec<Token> = (0..RESTING_ENTRIES + 2)
            .map(|_| table.begin().inspect(|&token| table.registry.lock().released.push_back(token)).unwrap())
            .collect();
        let (first, last) = (tokens[0], tokens[RESTING_ENTRIES + 1]);
        assert_eq!(tokens.iter().map(|token| token.index()).collect::<BTreeSet<_>>().len(), RESTING_ENTRIES + 1);
        assert!(first.index() == last.index() && first != last);
    }
}
