//! Which of the presented frames are captured.

use std::fmt;

use crate::Settings;

/// The value of `SWRAST_KEEP_FRAMES`: frame numbers and ranges of them, such as `1,10-12,100-/50`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameList(Vec<Stretch>);

/// Every `step`th frame from `first` on, up to `last` if there is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stretch {
    first: u64,
    last: Option<u64>,
    step: u64,
}

impl Stretch {
    fn parse(text: &str) -> Option<Self> {
        let number = |text: &str| text.trim().parse().ok().filter(|&number: &u64| number > 0);
        let Some((first, rest)) = text.split_once('-') else {
            return number(text).map(|only| Self { first: only, last: Some(only), step: 1 });
        };
        let (last, step) = rest.split_once('/').unwrap_or((rest, "1"));
        let (first, step) = (number(first)?, number(step)?);
        let last = if last.trim().is_empty() { None } else { Some(number(last).filter(|&last| last >= first)?) };
        // The range ends at the last frame that it holds.
        Some(Self { first, last: last.map(|last| last - (last - first) % step), step })
    }

    /// Its first frame from `start` on.
    fn next_from(self, start: u64) -> Option<u64> {
        let steps = start.saturating_sub(self.first).div_ceil(self.step);
        let frame = self.first.checked_add(steps.checked_mul(self.step)?)?;
        self.last.is_none_or(|last| frame <= last).then_some(frame)
    }
}

impl FrameList {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let items = text.split(',').filter(|item| !item.trim().is_empty());
        items.map(Stretch::parse).collect::<Option<Vec<_>>>().filter(|list| !list.is_empty()).map(Self)
    }
}

impl fmt::Display for FrameList {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let item = |&Stretch { first, last, step }: &Stretch| {
            format!("{first}-{}/{step}", last.map(|last| last.to_string()).unwrap_or_default())
        };
        out.write_str(&self.0.iter().map(item).collect::<Vec<_>>().join(","))
    }
}

impl Settings {
    /// The first frame from number `start` on that is neither skipped nor left off the list of those to keep.
    pub fn next_kept_frame(&self, start: u64) -> Option<u64> {
        let start = start.max(self.skip_frames.checked_add(1)?);
        match &self.keep_frames {
            Some(FrameList(list)) => list.iter().filter_map(|stretch| stretch.next_from(start)).min(),
            None => Some(start),
        }
    }

    /// The frames that a process has to present for the capture to be whole: up to the first that is kept, and up to
    /// each that the list names. `None` if no frame is kept at all.
    pub fn frames_to_capture(&self) -> Option<u64> {
        let list = self.keep_frames.iter().flat_map(|FrameList(list)| list);
        Some(list.map(|stretch| stretch.last.unwrap_or(stretch.first)).fold(self.next_kept_frame(1)?, u64::max))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(skip: &str, keep: &str) -> Settings {
        let variables = [("SWRAST_SKIP_FRAMES", skip), ("SWRAST_KEEP_FRAMES", keep)];
        let lookup = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into());
        Settings::parse(lookup, |line| panic!("{line}"))
    }

    #[test]
    fn a_frame_is_kept_if_it_is_listed_and_not_skipped() {
        for (skip, keep, kept, needed) in [
            ("9", "", &[10, 11, 12][..], Some(10)),
            ("", " 7, 2 - 4,3,", &[2, 3, 4, 7], Some(7)),
            ("0", "2-9/3,11-", &[2, 5, 8, 11, 12], Some(11)),
            ("4", "1-/5", &[6, 11], Some(6)),
            ("4", "2,4", &[], None),
            ("18446744073709551615", "", &[], None),
        ] {
            let settings = settings(skip, keep);
            let found: Vec<u64> = (1..=12).filter(|&frame| settings.next_kept_frame(frame) == Some(frame)).collect();
            assert_eq!((&found[..], settings.frames_to_capture()), (kept, needed), "{skip} and {keep}");
            assert!(settings.keep_frames.is_none_or(|list| FrameList::parse(&list.to_string()) == Some(list)));
        }
    }

    #[test]
    fn a_list_that_is_unclear_is_refused() {
        for text in ["0", "5-3", "-3", "1-5/0", "5/2", "1 2", "first", ","] {
            assert_eq!(FrameList::parse(text), None, "{text}");
        }
    }
}
