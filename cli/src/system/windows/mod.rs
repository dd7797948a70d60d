//! Windows.

pub mod child;
pub mod display;
pub mod files;
mod job;
pub mod loader;
pub mod registry;

pub const CACHE_HELP: &str = r"The folder that keeps compiled shaders, or off [default: %LOCALAPPDATA%\swrast]";
/// The temporary copy of an embedded library cannot be deleted while a process has it loaded.
pub const DOCTOR_NEEDS_A_CHILD: bool = true;

/// An argument as both cmd and PowerShell take it, or where they do not agree, as PowerShell does.
pub fn quote(argument: &str) -> String {
    // PowerShell takes typographic quotes for plain ones.
    const SINGLE_QUOTES: [char; 5] = ['\'', '‘', '’', '‚', '‛'];
    const SPECIAL_IN_DOUBLE_QUOTES: [char; 8] = ['$', '`', '%', '!', '"', '“', '”', '„'];
    let is_plain = |character: char| character.is_alphanumeric() || r"\/.:_-".contains(character);
    if !argument.is_empty() && argument.chars().all(is_plain) {
        argument.to_owned()
    } else if argument.contains(SPECIAL_IN_DOUBLE_QUOTES) {
        let doubled =
            argument.chars().flat_map(|it| std::iter::repeat_n(it, 1 + usize::from(SINGLE_QUOTES.contains(&it))));
        format!("'{}'", doubled.collect::<String>())
    } else {
        // A program reads a backslash before the closing quote as an escape, unless it is doubled.
        let last_backslashes = &argument[argument.trim_end_matches('\\').len()..];
        format!("\"{argument}{last_backslashes}\"")
    }
}

#[test]
fn a_quoted_argument_stays_text() {
    for (argument, quoted) in [
        (r"C:\tests\é-1.png", r"C:\tests\é-1.png"),
        ("", r#""""#),
        (r"my tests & more\", r#""my tests & more\\""#),
        ("it's $(here)", "'it''s $(here)'"),
    ] {
        assert_eq!(quote(argument), quoted);
    }
}
