//! Reads what one source file declares and mentions. Comments and items under `cfg(test)` do not count.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

/// The segments of a Rust path.
pub type Segments = Vec<String>;

#[derive(Default)]
pub struct Source {
    /// Each `mod name;`, with the files that its `path` attributes give.
    pub modules: Vec<(String, Vec<String>)>,
    /// Each name that a `use` brings in, with its path.
    pub imports: Vec<(String, Segments)>,
    /// Every path, in a `use` or elsewhere. A lone name is a path of one segment.
    pub paths: Vec<Segments>,
    /// Every literal, as it is written.
    pub literals: Vec<String>,
}

impl Source {
    pub fn parse(text: &str) -> Self {
        let mut source = Self::default();
        source.scan(text.parse().expect("the text is Rust"));
        source
    }

    fn scan(&mut self, stream: TokenStream) {
        let tokens: Vec<_> = stream.into_iter().collect();
        // The files that the attributes so far give for the next module.
        let mut files = Vec::new();
        let mut rest = &tokens[..];
        while let [token, after @ ..] = rest {
            rest = match (token, after) {
                (TokenTree::Punct(mark), _) if mark.as_char() == '#' => self.attribute(after, &mut files),
                (TokenTree::Ident(word), [TokenTree::Ident(name), end, after @ ..])
                    if word == "mod" && is(end, ';') =>
                {
                    self.modules.push((name.to_string(), std::mem::take(&mut files)));
                    after
                }
                (TokenTree::Ident(word), _) if word == "use" => self.use_tree(Segments::new(), after),
                // `pub(super)` names a module without using it.
                (TokenTree::Ident(word), [TokenTree::Group(_), after @ ..]) if word == "pub" => after,
                (TokenTree::Ident(_), _) => {
                    let (path, after) = path(rest);
                    self.paths.push(path);
                    after
                }
                (TokenTree::Group(group), _) => {
                    self.scan(group.stream());
                    after
                }
                (TokenTree::Literal(literal), _) => {
                    self.literals.push(literal.to_string());
                    after
                }
                (TokenTree::Punct(_), _) => after,
            };
        }
    }

    /// Reads what follows a `#`, and gives the tokens after it.
    fn attribute<'a>(&mut self, tokens: &'a [TokenTree], files: &mut Vec<String>) -> &'a [TokenTree] {
        let ([TokenTree::Group(body), after @ ..] | [TokenTree::Punct(_), TokenTree::Group(body), after @ ..]) = tokens
        else {
            return tokens;
        };
        let text = body.stream().to_string().replace(' ', "");
        if text == "cfg(test)" || text.starts_with("cfg(all(test,") {
            // The item ends with its first semicolon or block.
            let is_block = |token: &_| matches!(token, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace);
            let end = after.iter().position(|token| is(token, ';') || is_block(token));
            return end.map_or(&[], |end| &after[end + 1..]);
        }
        // Documentation comments arrive as attributes.
        if !text.starts_with("doc=") {
            files.extend(text.split_once("path=\"").and_then(|(_, rest)| rest.split('"').next()).map(str::to_owned));
            self.scan(body.stream());
        }
        after
    }

    /// Reads one branch of a `use`, and gives the tokens after it.
    fn use_tree<'a>(&mut self, mut prefix: Segments, tokens: &'a [TokenTree]) -> &'a [TokenTree] {
        let (segments, rest) = path(tokens);
        prefix.extend(segments);
        let (alias, after) = match rest {
            [TokenTree::Group(list), after @ ..] => {
                let branches: Vec<_> = list.stream().into_iter().collect();
                for branch in branches.split(|token| is(token, ',')).filter(|branch| !branch.is_empty()) {
                    self.use_tree(prefix.clone(), branch);
                }
                return after;
            }
            [TokenTree::Ident(word), TokenTree::Ident(alias), after @ ..] if word == "as" => {
                (Some(alias.to_string()), after)
            }
            [star, after @ ..] if is(star, '*') => (Some("*".to_owned()), after),
            _ => (None, rest),
        };
        // In `use a::{self}`, the last segment stands for the one before it.
        if prefix.len() > 1 {
            prefix.pop_if(|last| last == "self");
        }
        self.imports.extend(alias.or(prefix.last().cloned()).map(|name| (name, prefix.clone())));
        self.paths.push(prefix);
        after
    }
}

fn is(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(mark) if mark.as_char() == character)
}

/// The path at the start of `tokens`, and the tokens after it and after any trailing `::`.
fn path(mut tokens: &[TokenTree]) -> (Segments, &[TokenTree]) {
    let mut segments = Segments::new();
    while let [TokenTree::Ident(name), after @ ..] = tokens {
        segments.push(name.to_string());
        match after {
            [TokenTree::Punct(first), second, after @ ..]
                if first.as_char() == ':' && first.spacing() == Spacing::Joint && is(second, ':') =>
            {
                tokens = after;
            }
            _ => return (segments, after),
        }
    }
    (segments, tokens)
}

#[test]
fn paths_are_found_in_nested_uses_and_in_code_but_not_in_comments_or_tests() {
    let source = Source::parse(
        "//! crate::in_documentation
         #[cfg_attr(unix, path = \"other.rs\")] pub(super) mod part;
         use crate::{a::{self, B as C}, d::*};
         #[cfg(test)] mod tests { use crate::in_tests; }
         fn f() { super::e::g() } // crate::in_comment",
    );
    let paths: Vec<_> = source.paths.iter().filter(|path| path.len() > 1).map(|path| path.join("::")).collect();
    assert_eq!(paths, ["crate::a", "crate::a::B", "crate::d", "super::e::g"]);
    assert_eq!(source.imports.iter().map(|(name, _)| name).collect::<Vec<_>>(), ["a", "C", "*"]);
    assert_eq!(source.modules, [("part".to_owned(), vec!["other.rs".to_owned()])]);
}
