//! Chooses the cases of a run.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use wildmatch::WildMatch;

use crate::lists::{self, ROOT};
use crate::{Verdict, suite};

const WILDCARDS: [char; 2] = ['*', '?'];

/// Which cases to take. With no list, subset or pattern, the whole suite.
#[derive(clap::Args)]
#[group(id = "selection")]
pub struct Options {
    /// The deqp-vk binary, in the folder that holds its data
    #[arg(long, value_name = "PATH", env = "DEQP_VK")]
    pub deqp: PathBuf,
    /// Cases or groups, with * for any text, such as 'api.smoke.*'. They narrow a list or a subset
    #[arg(value_name = "PATTERN")]
    patterns: Vec<String>,
    /// A file with a case on each line, or a CSV file with a column of cases
    #[arg(long, value_name = "FILE")]
    caselist: Vec<PathBuf>,
    /// A built-in selection
    #[arg(long)]
    subset: Option<Subset>,
    /// Takes one case in N, drawn by --seed
    #[arg(long, value_name = "N", default_value = "1")]
    fraction: NonZeroUsize,
    /// Each seed draws another fraction
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Takes part K of N, counting from 1
    #[arg(long, value_name = "K/N", value_parser = parse_shard, default_value = "1/1")]
    shard: Shard,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Subset {
    /// About a minute: a little of each basic feature
    Smoke,
    /// A share of every group that a CPU driver can run
    Wide,
}

#[derive(Clone, Copy)]
struct Shard {
    index: usize,
    count: usize,
}

fn parse_shard(text: &str) -> Result<Shard> {
    let (part, count) = text.split_once('/').context("write it as K/N, such as 2/4")?;
    let (part, count): (usize, usize) = (part.trim().parse()?, count.trim().parse()?);
    ensure!((1..=count).contains(&part), "K must be from 1 to N");
    Ok(Shard { index: part - 1, count })
}

/// Matches a case, or all the cases of a group.
struct Pattern {
    text: String,
    globs: [WildMatch; 2],
}

impl Pattern {
    fn new(text: &str) -> Self {
        let text = text.trim();
        let text = if text.starts_with(ROOT.trim_end_matches('.')) { text.to_owned() } else { format!("{ROOT}{text}") };
        Self { globs: [WildMatch::new(&text), WildMatch::new(&format!("{text}.*"))], text }
    }

    /// The matching cases, of which there must be some.
    fn filter<'a>(&self, cases: &'a BTreeSet<String>) -> Result<Vec<&'a String>> {
        let prefix = self.text.split(WILDCARDS).next().unwrap_or_default();
        let candidates = cases.range(prefix.to_owned()..).take_while(|case| case.starts_with(prefix));
        let found: Vec<_> = candidates.filter(|case| self.globs.iter().any(|glob| glob.matches(case))).collect();
        ensure!(!found.is_empty(), "no case matches the pattern {}", self.text);
        Ok(found)
    }
}

impl Subset {
    /// Each line is a pattern and, if only one in N of its cases is taken, that number.
    fn entries(self) -> impl Iterator<Item = (Pattern, usize)> {
        let text = match self {
            Self::Smoke => include_str!("../subsets/smoke.txt"),
            Self::Wide => include_str!("../subsets/wide.txt"),
        };
        text.lines().filter(|line| !line.starts_with('#')).map(|line| {
            let (pattern, fraction) = line.split_once(' ').unwrap_or((line, "1"));
            (Pattern::new(pattern), fraction.parse().expect("a subset's fractions are numbers"))
        })
    }
}

/// One case in `fraction`, rounded up. The draw depends only on the names and the seed, on any machine.
fn draw<T: AsRef<str>>(mut cases: Vec<T>, fraction: usize, seed: u64) -> Vec<T> {
    let mix = |state: u64, input: u64| (state ^ input).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    if fraction > 1 {
        cases.sort_by_cached_key(|case| mix(case.as_ref().bytes().map(u64::from).fold(mix(1, seed), mix), seed));
        cases.truncate(cases.len().div_ceil(fraction));
    }
    cases
}

impl Options {
    /// The selected cases, in order of name.
    pub fn cases(&self) -> Result<Vec<String>> {
        let patterns: Vec<_> = self.patterns.iter().map(|text| Pattern::new(text)).collect();
        let mut cases = match (self.caselist.is_empty() && self.subset.is_none(), patterns.is_empty()) {
            (true, true) => self.enumerate(&[Pattern::new("*")])?,
            (true, false) => self.enumerate(&patterns)?,
            (false, _) => self.listed()?,
        };
        if !patterns.is_empty() {
            let matches = patterns.iter().map(|pattern| pattern.filter(&cases)).collect::<Result<Vec<_>>>()?;
            cases = matches.into_iter().flatten().cloned().collect();
        }
        let mut cases = draw(cases.into_iter().collect(), self.fraction.get(), self.seed);
        cases.sort_unstable();
        let (total, Shard { index, count }) = (cases.len(), self.shard);
        if total <= index {
            bail!("shard {}/{count} is empty: the selection has {total} cases", index + 1);
        }
        Ok(cases.into_iter().skip(index).step_by(count).collect())
    }

    /// The cases of the lists and of the subset.
    fn listed(&self) -> Result<BTreeSet<String>> {
        let mut cases = BTreeSet::new();
        for path in &self.caselist {
            let (globs, names): (Vec<_>, _) =
                lists::cases(path)?.into_iter().partition(|name| name.contains(WILDCARDS));
            cases.extend(names);
            let patterns: Vec<_> = globs.iter().map(|text| Pattern::new(text)).collect();
            let known = self.enumerate(&patterns)?;
            for pattern in patterns {
                cases.extend(pattern.filter(&known).with_context(|| path.display().to_string())?.into_iter().cloned());
            }
        }
        let (patterns, fractions): (Vec<_>, Vec<_>) = self.subset.into_iter().flat_map(Subset::entries).unzip();
        let known = self.enumerate(&patterns)?;
        for (pattern, fraction) in patterns.iter().zip(fractions) {
            // Other releases of the suite may lack some of a subset's groups.
            cases.extend(draw(pattern.filter(&known).unwrap_or_default(), fraction, 0).into_iter().cloned());
        }
        ensure!(!cases.is_empty(), "{} has none of the subset's cases", self.deqp.display());
        Ok(cases)
    }

    /// At least the suite's cases that match the patterns.
    fn enumerate(&self, patterns: &[Pattern]) -> Result<BTreeSet<String>> {
        // The suite knows no `?`, and does not take a group's name for its cases.
        let globs: Vec<_> = patterns.iter().map(|pattern| pattern.text.replace('?', "*")).collect();
        let globs: Vec<_> = globs.iter().map(|glob| format!("{}*", glob.trim_end_matches('*'))).collect();
        if globs.is_empty() { Ok(BTreeSet::new()) } else { suite::enumerate(&self.deqp, &globs.join(",")) }
    }
}

/// The `list` command.
pub fn list(options: &Options) -> Result<Verdict> {
    lists::print(options.cases()?)?;
    Ok(Verdict::Clean)
}
