//! What `WAVESMITH_SANITIZE` makes of the sanitizer's findings.

use std::sync::{Arc, Mutex, Weak};

use rustc_hash::FxHashSet;
use wavesmith::{Finding, FindingKind, Suppressions};

use crate::error::{Result, failure, lock, say};
use crate::memory::Span;

/// The kernel, and a finding's kind, variable and places.
type Site = (String, FindingKind, Option<String>, Vec<String>);

#[derive(Default)]
pub struct Sanitizer {
    only_warns: bool,
    suppressions: Suppressions,
    reported: Mutex<FxHashSet<Site>>,
    /// The buffers whose address the program has asked for.
    addressed: Mutex<Vec<Weak<Span>>>,
}

impl Sanitizer {
    pub fn from_setting(text: &str) -> std::result::Result<Option<Sanitizer>, &'static str> {
        match text {
            "0" => Ok(None),
            "1" | "warn" => Ok(Some(Sanitizer { only_warns: text == "warn", ..Sanitizer::default() })),
            _ => Err("expected 0, 1 or warn"),
        }
    }

    pub fn suppressing(self, suppressions: Suppressions) -> Sanitizer {
        Sanitizer { suppressions, ..self }
    }

    fn kept<'a>(&'a self, kernel: &'a str, findings: &'a [Finding]) -> impl Iterator<Item = &'a Finding> {
        // A kernel's name ends with its module's.
        let module = kernel.rsplit(' ').next().unwrap_or_default();
        findings.iter().filter(|finding| !self.suppressions.covers_in(finding, module))
    }

    /// Lets device addresses reach a buffer for as long as the result lives.
    pub fn expose(&self, buffer: Span) -> Arc<Span> {
        let (buffer, mut addressed) = (Arc::new(buffer), lock(&self.addressed));
        if addressed.len() == addressed.capacity() {
            addressed.retain(|buffer| buffer.strong_count() != 0);
        }
        addressed.push(Arc::downgrade(&buffer));
        buffer
    }

    pub fn addressed(&self) -> Vec<Arc<Span>> {
        lock(&self.addressed).iter().filter_map(Weak::upgrade).collect()
    }

    /// Prints the findings that are new.
    pub fn report(&self, kernel: &str, findings: &[Finding]) {
        for finding in self.kept(kernel, findings) {
            let mut places = Vec::from_iter(finding.events.iter().map(|event| event.place.clone()));
            places.sort();
            if lock(&self.reported).insert((kernel.to_owned(), finding.kind, finding.variable.clone(), places)) {
                say(format_args!("{} in {kernel}: {finding}", finding.kind));
            }
        }
    }

    /// Fails if there is any finding that is not suppressed, new or not, unless the setting only asks for warnings.
    pub fn verdict(&self, kernel: &str, findings: &[Finding]) -> Result {
        if self.kept(kernel, findings).next().is_none() || self.only_warns {
            return Ok(());
        }
        Err(failure!(
            ERROR_DEVICE_LOST,
            "the sanitizer found a fault, so the device is lost; WAVESMITH_SANITIZE=warn goes on"
        ))
    }
}
