//! The stages of all targets, by name.

use wavesmith_backend::Refinements;
use wavesmith_opt::pipeline::{Label, PORTABLE, Probes, labels};

use crate::Target;
use crate::error::{Result, error, listed};

/// The stage that makes the IR.
pub(crate) const READ: Label = Label { name: "read", is_optional: false };

/// A target's whole pipeline.
fn pipeline(target: Target) -> Vec<Label> {
    let own = target.backend().map(|backend| backend.stages()).unwrap_or_default();
    std::iter::once(READ).chain(labels(PORTABLE)).chain(own).collect()
}

/// The names of the stages, in the order in which they first run.
pub fn stages() -> Vec<&'static str> {
    names(|_| true)
}

/// The names of the stages that can be disabled, and then of the refinements of required stages.
pub fn optional_stages() -> Vec<&'static str> {
    [&names(|stage| stage.is_optional)[..], &Refinements::NAMES].concat()
}

fn names(is_wanted: fn(&Label) -> bool) -> Vec<&'static str> {
    let mut names = Vec::new();
    for Label { name, .. } in Target::all().flat_map(pipeline).filter(is_wanted) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// A name need only be a stage of some target, so that one command line serves them all.
pub fn check_names(probes: &Probes) -> Result<()> {
    let check = |names: &[String], known: fn() -> Vec<&'static str>, what| {
        names.iter().find(|&name| name != Probes::ALL && !known().contains(&name.as_str())).map_or(Ok(()), |name| {
            Err(error!(InvalidArgument, "`{name}` is not {what}; those are {}", listed(known())))
        })
    };
    check(&probes.dump_after, stages, "a stage")?;
    check(&probes.disabled, optional_stages, "an optional pass")
}

#[test]
fn every_target_keeps_the_order_that_its_stages_need() {
    use wavesmith_opt::pipeline::{ORDER, check_order};

    for target in Target::all() {
        let own = target.backend().map_or(&[][..], |backend| backend.order());
        for rules in [ORDER, own] {
            assert_eq!(check_order(&pipeline(target), rules), Ok(()), "{target}");
        }
        // A misspelt name would make its rule hold for ever.
        let known = if cfg!(feature = "amd") { [ORDER, own].concat() } else { own.to_vec() };
        assert!(known.iter().all(|rule| stages().contains(&rule.earlier) && stages().contains(&rule.later)));
    }
}
