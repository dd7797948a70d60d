//! `SWRAST_TRACE`: writes events in the JSON trace format, which Perfetto opens.
//!
//! The file is a complete array after every write, so a crash loses little and several processes can share it.

use std::fmt::{Display, Write as _};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write as _};
use std::path::Path;
use std::time::Duration;

use swrast_platform::{Mutex, PerProcess, clock, thread};
use swrast_pool::Observer;

const ARRAY_END: &str = "\n]\n";
/// The bytes of events at which they are written without waiting for the end of a submission.
const BATCH_SIZE: usize = 1 << 20;

#[derive(Default)]
struct Events {
    /// Events that have not been written, each after a comma.
    text: String,
    /// The threads whose names have been given.
    threads: Vec<u32>,
    failed: bool,
}

static EVENTS: PerProcess<Mutex<Events>> = PerProcess::new();

pub(crate) fn enabled() -> bool {
    swrast_settings::get().trace.is_some()
}

/// Shows as a JSON string. Control characters become spaces, so that a name is plain text wherever it is shown.
pub(crate) struct Text<'a>(pub &'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let text = self.0.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, " ");
        write!(f, "\"{text}\"")
    }
}

/// Nanoseconds, shown as the format's microseconds.
struct Time(u64);

impl Display for Time {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

/// Adds an event of this thread, given its other members.
fn add(members: std::fmt::Arguments) {
    let (process, thread) = (std::process::id(), thread::id());
    let mut events = EVENTS.get().lock();
    let mut lines = String::new();
    let mut line = |members: std::fmt::Arguments| {
        write!(lines, ",\n{{\"pid\":{process},\"tid\":{thread},{members}}}").expect("a string takes any text");
    };
    if !events.threads.contains(&thread) {
        events.threads.push(thread);
        if let Some(name) = thread::name() {
            line(format_args!(r#""ph":"M","name":"thread_name","args":{{"name":{}}}"#, Text(&name)));
        }
    }
    line(members);
    events.text += &lines;
    if events.text.len() >= BATCH_SIZE {
        events.write();
    }
}

impl Events {
    fn write(&mut self) {
        let text = std::mem::take(&mut self.text);
        if let Some(path) = &swrast_settings::get().trace
            && !(text.is_empty() || self.failed)
            && let Err(error) = append(path, &text)
        {
            let line = format!("cannot write the trace {}: {error}", path.display());
            swrast_settings::report(&line);
            super::log::add(swrast_settings::log::Event::Failure, format_args!("trace {line}"));
            self.failed = true;
        }
    }
}

fn append(path: &Path, events: &str) -> io::Result<()> {
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    file.lock()?;
    let appended = swrast_platform::grow_file(|| append_locked(&file, events));
    // Closing the file would leave it locked if a child has been forked meanwhile. The events are written even if this
    // fails, as it seems to under Wine, which answers the standard library's second unlocking with an error.
    let _ = file.unlock();
    appended
}

fn append_locked(mut file: &File, events: &str) -> io::Result<()> {
    // The events replace the end of the array. A file that does not end so is not ours to change.
    let length = file.metadata()?.len();
    let (end, mut found) = (SeekFrom::Start(length.saturating_sub(ARRAY_END.len() as u64)), [0; ARRAY_END.len()]);
    if length > 0
        && (file.seek(end).and_then(|_| file.read_exact(&mut found)).is_err() || found != ARRAY_END.as_bytes())
    {
        return Err(io::Error::other("the file holds something else"));
    }
    let mut write_at_end = |text: &str| file.seek(end).and_then(|_| file.write_all(text.as_bytes()));

    // The first event of all follows the bracket instead of a comma.
    let text = if length == 0 { format!("[{}{ARRAY_END}", &events[1..]) } else { format!("{events}{ARRAY_END}") };
    // On a full disk, the events that were there stay readable.
    let Err(error) = write_at_end(&text) else { return Ok(()) };
    write_at_end(ARRAY_END).and(file.set_len(length)).and(Err(error))
}

/// Writes the events so far.
pub(crate) fn flush() {
    if enabled() {
        EVENTS.get().lock().write();
    }
}

/// Adds work of this thread that ends now.
fn add_span(name: impl Display, start: u64, arguments: &str) {
    let (duration, start) = (Time(clock::now() - start), Time(start));
    add(format_args!(r#""ph":"X","name":"{name}","ts":{start},"dur":{duration},"args":{{{arguments}}}"#));
}

fn add_share(name: &'static str, duration: Duration) {
    add_span(format_args!("{name} share"), clock::now() - duration.as_nanos() as u64, "");
}

/// Work on the current thread, from its creation until it is dropped. The pool threads' shares of it get spans too.
pub(crate) struct Span {
    name: &'static str,
    start: u64,
    arguments: String,
    /// The observer of the span around this one.
    outer: Option<Observer>,
}

impl Span {
    /// `None` unless there is a trace. `arguments` gives the members of a JSON object.
    #[inline]
    pub fn new(name: &'static str, arguments: impl FnOnce() -> String) -> Option<Self> {
        enabled().then(|| Self {
            name,
            arguments: arguments(),
            outer: Observer::replace(Some(Observer { name, share_done: add_share })),
            start: clock::now(),
        })
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        Observer::replace(self.outer);
        add_span(self.name, self.start, &self.arguments);
    }
}

/// A stack of the application's debug labels. Labels need not nest with spans, so each stack has a track of its own.
#[derive(Default)]
pub(crate) struct Labels(Mutex<Vec<String>>);

impl Labels {
    fn add(&self, phase: char, name: &str) {
        let (track, name, time) = (std::ptr::from_ref(self), Text(name), Time(clock::now()));
        add(format_args!(r#""ph":"{phase}","cat":"label","id":"{track:p}","name":{name},"ts":{time}"#));
    }

    pub fn begin(&self, name: &str) {
        self.add('b', name);
        self.0.lock().push(name.into());
    }

    pub fn end(&self) {
        if let Some(name) = self.0.lock().pop() {
            self.add('e', &name);
        }
    }

    pub fn insert(&self, name: &str) {
        self.add('n', name);
    }
}
