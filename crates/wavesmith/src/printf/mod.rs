//! Turns the log that `debugPrintfEXT` wrote into text.

mod format;

use wavesmith_spirv::{PrintLog, PrintSite};

/// The printer gets whole messages, once they add up to this.
const CHUNK_BYTES: usize = 1 << 16;

/// Where a kernel's messages go.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Printer(pub fn(&str));

impl Printer {
    /// Prints the records in order of workgroup and invocation, so that the text does not depend on threads or lanes.
    pub fn print(self, PrintLog { sites, .. }: &PrintLog, log: &[u32]) {
        let (claimed, mut rest) = (log[0], &log[1..]);
        let mut records = Vec::new();
        // A record that was claimed but not written, as the dispatch was stopped or the log was full, starts with 0.
        while let Some(site) = rest.first().and_then(|number| sites.get((*number as usize).checked_sub(1)?))
            && let Some((record, after)) = rest.split_at_checked(PrintLog::HEAD_WORDS + value_words(site))
        {
            records.push(record);
            rest = after;
        }
        records.sort_by_key(|record| [record[3], record[2], record[1], record[4]]);
        let mut text = String::new();
        for record in records {
            format::write(&mut text, &sites[record[0] as usize - 1], &record[PrintLog::HEAD_WORDS..]);
            if text.len() >= CHUNK_BYTES {
                (self.0)(&std::mem::take(&mut text));
            }
        }
        if claimed >= PrintLog::WORDS {
            text +=
                &format!("(printf's log of {} MiB is full, so the other messages are lost)\n", PrintLog::WORDS >> 18);
        }
        if !text.is_empty() {
            (self.0)(&text);
        }
    }
}

fn value_words(site: &PrintSite) -> usize {
    site.arguments.iter().map(|(scalar, count)| (scalar.ty.bits().div_ceil(32) * count) as usize).sum()
}
