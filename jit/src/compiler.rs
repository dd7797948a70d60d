//! Finds routines in memory or on disk, and compiles those that are in neither.

use std::any::Any;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;
use swrast_ir::{Function, PARAMS};
use swrast_platform::InstructionSet;
use swrast_settings::Dumps;

use crate::backend::{Backend, Listing};
use crate::cache::{Disk, Entry, Resident};
use crate::code::Interrupt;
use crate::{Code, CodeSet, Error, Key, Scratch, build_id, debug, target};

/// Compiled code with the facts that its builder noted.
pub struct Routine<I> {
    code: Arc<Code>,
    info: I,
}

impl<I> Routine<I> {
    /// What the builder noted.
    pub fn info(&self) -> &I {
        &self.info
    }

    /// The code.
    pub fn code(&self) -> &Arc<Code> {
        &self.code
    }

    /// Runs the routine.
    ///
    /// # Safety
    /// The parameters must be what the function was written for, and all that it reaches through them must be valid.
    #[inline]
    pub unsafe fn call(&self, scratch: &mut Scratch, params: [u64; PARAMS]) {
        // SAFETY: passed on to the caller.
        unsafe { self.code.call(scratch, params, false) }
    }

    /// Runs the routine from a helper of another one. It gets a stack of its own, so such calls may nest deeply.
    ///
    /// # Safety
    /// As for [`Routine::call`].
    pub unsafe fn call_from_helper(&self, scratch: &mut Scratch, params: [u64; PARAMS]) {
        // Helpers run in the flush mode.
        let _mode = swrast_platform::FloatGuard::enter();
        // SAFETY: passed on to the caller.
        unsafe { self.code.call(scratch, params, true) }
    }
}

/// How a [`Compiler`] works. The default is plain: no disk cache, no dumps, no interrupts.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Keep to 128-bit registers.
    pub narrow: bool,
    /// Make loops watch for [`Compiler::interrupt`].
    pub interruptible: bool,
    /// The directory of the disk cache.
    pub cache: Option<PathBuf>,
    /// What to dump.
    pub dumps: Dumps,
}

/// Makes routines, each once. Any number of threads may use it.
pub struct Compiler {
    instructions: InstructionSet,
    dumps: Dumps,
    backend: OnceLock<Backend>,
    resident: Resident,
    disk: Option<Disk>,
    interrupt: Option<Arc<Interrupt>>,
}

impl Default for Compiler {
    fn default() -> Self {
        Self::new()
    }
}

impl Compiler {
    /// A compiler as the environment asks for.
    pub fn new() -> Compiler {
        let settings = swrast_settings::get();
        // A routine that comes from the disk would have nothing to dump.
        let dumps_code = settings.debug != Dumps { perf: settings.debug.perf, ..Dumps::default() };
        Compiler::with_options(Options {
            narrow: !settings.avx2,
            interruptible: settings.timeout.is_some(),
            cache: settings.cache.clone().filter(|_| !dumps_code),
            dumps: settings.debug,
        })
    }

    /// A compiler that ignores the environment.
    pub fn with_options(options: Options) -> Compiler {
        Compiler {
            instructions: target::instruction_set(options.narrow),
            dumps: options.dumps,
            backend: OnceLock::new(),
            resident: Resident::default(),
            disk: options.cache.map(Disk::new),
            interrupt: options.interruptible.then(Arc::default),
        }
    }

    /// The routine for `key`, which must cover all that `build` depends on. `build` runs only if no cache has it.
    /// `name` says what kind of routine it is, and stands for the types of the key and the info.
    pub fn routine<K, I, E>(
        &self,
        name: &'static str,
        key: &K,
        build: impl FnOnce() -> Result<(Function, I), E>,
    ) -> Result<Arc<Routine<I>>, E>
    where
        K: Serialize + ?Sized,
        I: Serialize + DeserializeOwned + Any + Send + Sync,
        E: From<Error>,
    {
        let key = self.key(name, key)?;
        if let Some(routine) = self.cached(name, key) {
            return Ok(routine);
        }
        let (function, info) = build()?;
        let encoded = postcard::to_stdvec(&info).map_err(Error::internal)?;
        Ok(Arc::new(Routine { code: self.compile(name, key, function, encoded)?, info }))
    }

    /// The routine for `key`, if a cache has it.
    pub fn find<K: Serialize + ?Sized, I: DeserializeOwned>(
        &self,
        name: &'static str,
        key: &K,
    ) -> Option<Arc<Routine<I>>> {
        self.cached(name, self.key(name, key).ok()?)
    }

    /// The text of the routine that `function` makes. No cache is asked or filled.
    pub fn listing(&self, name: &str, function: Function) -> Result<Listing, Error> {
        self.backend()?.list(name, function)
    }

    /// Loads what [`CodeSet::to_bytes`] gave, up to any damage. Code from another build or CPU is left out.
    pub fn import(&self, bytes: &[u8]) -> CodeSet {
        let set = CodeSet::default();
        for code in Entry::read_all(bytes).filter_map(|entry| self.install("imported", entry).ok()) {
            set.insert(&code);
        }
        set
    }

    /// Makes every routine return at its next loop iteration, from now on. Only for an interruptible compiler.
    pub fn interrupt(&self) {
        if let Some(interrupt) = &self.interrupt {
            interrupt.requested.store(true, Ordering::Relaxed);
        }
    }

    /// The first routine to return after [`Compiler::interrupt`].
    pub fn interrupted_routine(&self) -> Option<Key> {
        self.interrupt.as_ref()?.first.get().copied()
    }

    fn key<K: Serialize + ?Sized>(&self, name: &str, key: &K) -> Result<Key, Error> {
        let everything =
            (build_id(), self.instructions as u8, self.interrupt.is_some(), swrast_settings::get().optimize, name, key);
        Ok(blake3::hash(&postcard::to_stdvec(&everything).map_err(Error::internal)?).into())
    }

    fn cached<I: DeserializeOwned>(&self, name: &str, key: Key) -> Option<Arc<Routine<I>>> {
        let code = self.resident.get(&key).or_else(|| self.install(name, self.disk.as_ref()?.read(&key)?).ok())?;
        Some(Arc::new(Routine { info: postcard::from_bytes(code.info()).ok()?, code }))
    }

    fn backend(&self) -> Result<&Backend, Error> {
        if let Some(backend) = self.backend.get() {
            return Ok(backend);
        }
        let backend = Backend::new(self.instructions, self.interrupt.is_some(), self.dumps)?;
        Ok(self.backend.get_or_init(|| backend))
    }

    fn compile(&self, name: &str, key: Key, function: Function, info: Vec<u8>) -> Result<Arc<Code>, Error> {
        let entry = Entry { key, image: self.backend()?.compile(&label(name, key), function)?, info };
        if let Some(disk) = &self.disk {
            disk.write(&entry);
        }
        self.install(name, entry)
    }

    fn install(&self, name: &str, entry: Entry) -> Result<Arc<Code>, Error> {
        // Code that watches for interrupts has another key, so it is never found by a compiler that has none.
        let code = Code::new(entry.key, &entry.image, entry.info, self.interrupt.clone())?;
        if self.dumps.perf {
            debug::name_for_perf(&label(name, entry.key), code.bytes());
        }
        Ok(self.resident.insert(code))
    }
}

fn label(name: &str, key: Key) -> String {
    format!("{name} {}", &blake3::Hash::from(key).to_hex()[..8])
}
