//! Runs a dispatch under the sanitizer, and puts its faults in terms of the source.

use std::collections::HashSet;

use wavesmith_interp as interpret;
use wavesmith_interp::sanitize::{self, Absence, AddressMap, Fault, Gap, Reachable, Use, note_on};
use wavesmith_ir::{Function, Note, Op, Space, Value};
use wavesmith_runtime::StopFlag;

use super::arguments::Arguments;
use super::interpreted::Host;
use crate::error::{Result, error};
use crate::{Event, Finding, FindingKind, Interface, Location};

/// Returns the findings up to where it stopped.
///
/// # Safety
///
/// The buffers in `arguments` and the `reachable` memory must allow the function's accesses until this returns.
#[allow(unsafe_code)]
pub(super) unsafe fn run(
    function: &Function,
    interface: &Interface,
    arguments: &Arguments,
    reachable: &[Reachable],
    groups: [u32; 3],
    stop: &StopFlag,
    on_progress: &mut dyn FnMut(u64),
) -> Result<Vec<Finding>> {
    let slots = (0..interface.used_bindings().len()).map(|slot| arguments.buffer(slot)[0]).collect();
    let addresses = AddressMap { slots, reachable: reachable.to_vec() };
    let dispatch =
        interpret::Dispatch { push: arguments.push(), cancel: Some(&stop.0), ..interpret::Dispatch::new(groups) };
    // SAFETY: the sanitizer lets no device address leave the reachable memory.
    let mut host = unsafe { Host::new(arguments) };
    let faults = sanitize::run(function, dispatch, &mut host, addresses, on_progress)
        .map_err(|_| error!(System, "the sanitizer ran out of memory; a smaller dispatch needs less"))?;
    let wording = Wording { function, groups };
    Ok(each_site_once(faults.into_iter().map(|fault| wording.finding(fault)).collect()))
}

/// One site becomes many instructions, through inlining and the splitting of vectors.
fn each_site_once(mut findings: Vec<Finding>) -> Vec<Finding> {
    let mut seen = HashSet::new();
    findings.retain(|finding| {
        let counted = if finding.kind == FindingKind::Race { 2 } else { 1 };
        let mut places = Vec::from_iter(finding.events.iter().take(counted).map(|event| event.place.clone()));
        places.sort();
        seen.insert((finding.kind, finding.variable.clone(), places))
    });
    // A read that comes too early finds nothing there, and the race says why.
    let site = |finding: &Finding, event: &Event| (finding.variable.clone(), event.place.clone());
    let races = findings.iter().filter(|finding| finding.kind == FindingKind::Race);
    let racing: HashSet<_> = races.flat_map(|race| race.events.iter().map(move |event| site(race, event))).collect();
    findings
        .retain(|found| found.kind != FindingKind::Uninitialised || !racing.contains(&site(found, &found.events[0])));
    findings
}

struct Wording<'a> {
    function: &'a Function,
    groups: [u32; 3],
}

impl Wording<'_> {
    fn finding(&self, fault: Fault) -> Finding {
        let (Fault::Index { event: subject, .. }
        | Fault::Outside { event: subject, .. }
        | Fault::Address { event: subject, .. }
        | Fault::Race { later: subject, .. }
        | Fault::Uninitialised { read: subject, .. }
        | Fault::Barrier { event: subject, .. }) = fault;
        let variable = self.variable(subject.at);
        let name = |otherwise: &str| variable.as_ref().map_or(otherwise.to_owned(), |name| format!("`{name}`"));
        let (kind, message, events) = match fault {
            Fault::Index { event, index, length } => {
                let measure =
                    if let Note::Index { measure, .. } = note_on(self.function, event.at) { measure } else { "length" };
                let message =
                    format!("index {index} is out of bounds for {}, whose {measure} is {length}", name("an array"));
                (FindingKind::OutOfBounds, message, vec![self.access(event)])
            }
            Fault::Outside { event, offset, bytes, length } => {
                let (what, end) = (name("memory"), offset.saturating_add(bytes.into()));
                let message =
                    format!("an access to {what} is out of bounds: bytes {offset} to {end}, of only {length}");
                (FindingKind::OutOfBounds, message, vec![self.access(event)])
            }
            Fault::Address { event, address } => {
                let buffer = if self.function.body[event.at].op == Op::Load { "buffer" } else { "writable buffer" };
                let message =
                    format!("an access to {} is out of bounds: no {buffer} is at {address:#x}", name("memory"));
                (FindingKind::OutOfBounds, message, vec![self.access(event)])
            }
            Fault::Race { earlier, later, offset, gap } => {
                let (between, cause) = (self.relation(earlier, later), self.cause(gap, later.at));
                let message = format!("data race on {} at byte {offset}, {between}{cause}", name("memory"));
                (FindingKind::Race, message, vec![self.access(earlier), self.access(later)])
            }
            Fault::Uninitialised { read, used, how } => {
                let action = match how {
                    Use::Branch => "branches on the value",
                    Use::Address => "uses the value in an index or an address",
                    Use::Output => "writes the value to a buffer",
                };
                let message = format!("{} is read before it is written", name("a variable"));
                (FindingKind::Uninitialised, message, vec![self.event(read, "reads"), self.event(used, action)])
            }
            Fault::Barrier { event, arrived, missing, absence } => {
                let (at, action) = match absence {
                    Absence::Finished => (event.at, "has returned"),
                    Absence::Branched => (event.at, "has taken another branch"),
                    Absence::Waits(at) if at == event.at => (at, "waits here in another round of a loop"),
                    Absence::Waits(at) if self.place(at) == self.place(event.at) => (at, "waits here in another call"),
                    Absence::Waits(at) => (at, "waits here instead"),
                };
                let other = self.event(sanitize::Event { at, invocation: missing, ..event }, action);
                let message = format!("only {arrived} of {} invocations reach a barrier", self.function.invocations());
                (FindingKind::DivergentBarrier, message, vec![self.event(event, "waits"), other])
            }
        };
        Finding { kind, message, variable, events }
    }

    fn variable(&self, at: Value) -> Option<String> {
        let (Note::Index { array: name, .. } | Note::Access { variable: name, .. } | Note::Read { variable: name }) =
            note_on(self.function, at)
        else {
            return None;
        };
        Some(self.function.debug.names[name as usize].clone()).filter(|name| !name.is_empty())
    }

    fn relation(&self, a: sanitize::Event, b: sanitize::Event) -> String {
        let lanes = self.function.subgroup_size;
        if a.group != b.group {
            "between workgroups".to_owned()
        } else if a.invocation / lanes != b.invocation / lanes {
            "between subgroups".to_owned()
        } else {
            format!("within a subgroup of {lanes}")
        }
    }

    fn cause(&self, gap: Gap, at: Value) -> &'static str {
        let Function { body, regions, .. } = self.function;
        let is_shared = body.region_of(&body[at]).is_some_and(|region| regions[region].space == Space::Workgroup);
        match gap {
            Gap::Unordered => "",
            Gap::OtherMemory if is_shared => "; the barrier between the accesses does not order workgroup memory",
            Gap::OtherMemory => "; the barrier between the accesses does not order buffers",
            Gap::NoAcquire => "; an atomic releases the first access, but nothing acquires it for the second",
            Gap::NarrowScope => "; an atomic's scope is only its own workgroup",
        }
    }

    fn access(&self, event: sanitize::Event) -> Event {
        let action = match (self.function.body[event.at].op, note_on(self.function, event.at)) {
            (Op::Atomic | Op::CompareExchange, _) => "updates atomically",
            (Op::Load, Note::Access { atomic: Some(_), .. }) => "reads atomically",
            (Op::Store, Note::Access { atomic: Some(_), .. }) => "writes atomically",
            (Op::Store, _) | (_, Note::Index { writes: true, .. }) => "writes",
            _ => "reads",
        };
        self.event(event, action)
    }

    fn event(&self, event: sanitize::Event, action: &str) -> Event {
        let id =
            |index: u32, [width, height, _]: [u32; 3]| [index % width, index / width % height, index / width / height];
        Event {
            action: action.to_owned(),
            location: self.location(event.at),
            place: self.place(event.at),
            workgroup: id(event.group, self.groups),
            invocation: id(event.invocation, self.function.workgroup_size),
        }
    }

    fn location(&self, at: Value) -> Option<Location> {
        let Function { body, debug, .. } = self.function;
        let place = debug.locations[body.origins[at.index()].location as usize];
        let file = &debug.names[place.file as usize];
        let source = debug.annotations.sources.iter().find(|(name, _)| name == file).map_or("", |(_, text)| text);
        let column = (place.column != 0).then_some(place.column);
        (place.line != 0).then(|| Location::in_source(file, source, place.line, column))
    }

    fn place(&self, at: Value) -> String {
        let Function { body, debug, .. } = self.function;
        let site = debug.annotations.site(body.origins[at.index()].location);
        // The offset is as `spirv-dis --offsets` prints it.
        match (self.location(at), &*debug.names[site.function as usize], u64::from(site.word) * 4) {
            (Some(location), ..) => location.to_string(),
            (None, _, 0) => format!("IR instruction {}", at.0),
            (None, "", offset) => format!("offset {offset:#010x}"),
            (None, function, offset) => format!("`{function}` at offset {offset:#010x}"),
        }
    }
}
