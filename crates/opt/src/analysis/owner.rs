//! The one owner of a function's analyses.

use std::cell::OnceCell;
use std::ops::Deref;

use wavesmith_ir::{Builder, Builtin, Function, Rewriter, Value, ValueMap};

use super::nest::Nest;
use super::uniformity;
use crate::{Aliases, Facts, Lanes, Uniformity, Writes};

/// A function, with the analyses that have been asked for since it last changed.
///
/// It reads as a [`Function`]. Each way to change it takes `&mut self` and forgets the analyses, so none can be stale.
#[derive(Default)]
pub struct Analysed {
    function: Function,
    known: Known,
}

#[derive(Default)]
struct Known {
    aliases: OnceCell<Aliases>,
    facts: OnceCell<Facts>,
    lanes: OnceCell<Lanes>,
    uniformity: OnceCell<ValueMap<Uniformity>>,
    nest: OnceCell<Nest>,
    use_counts: OnceCell<ValueMap<u32>>,
    writes: OnceCell<Writes>,
}

impl Analysed {
    pub fn new(function: Function) -> Analysed {
        Analysed { function, known: Known::default() }
    }

    pub fn into_function(self) -> Function {
        self.function
    }

    #[inline]
    pub fn aliases(&self) -> &Aliases {
        self.known.aliases.get_or_init(|| Aliases::of(self))
    }

    #[inline]
    pub fn facts(&self) -> &Facts {
        self.known.facts.get_or_init(|| Facts::of(self))
    }

    #[inline]
    pub fn lanes(&self) -> &Lanes {
        self.known.lanes.get_or_init(|| Lanes::of(self))
    }

    /// How widely each value is shared, whatever the sides of the workgroup. For a `Break` it says which of the
    /// invocations that entered its block take it together, and for a `Loop` which of them leave it together.
    #[inline]
    pub fn uniformity(&self) -> &ValueMap<Uniformity> {
        self.known
            .uniformity
            .get_or_init(|| self.uniformity_given(ValueMap::new(&self.body, Uniformity::Group), Uniformity::of_builtin))
    }

    /// Like [`Analysed::uniformity`], given a bound for each value and which invocations share each built-in. The
    /// answer depends on the caller's assumptions, so the caller keeps it.
    pub fn uniformity_given(
        &self,
        at_best: ValueMap<Uniformity>,
        of_builtin: impl Fn(Builtin) -> Uniformity,
    ) -> ValueMap<Uniformity> {
        uniformity::analyse(self, at_best, of_builtin)
    }

    #[inline]
    pub(crate) fn nest(&self) -> &Nest {
        self.known.nest.get_or_init(|| Nest::new(&self.body))
    }

    /// How often each value is read.
    #[inline]
    pub fn use_counts(&self) -> &ValueMap<u32> {
        self.known.use_counts.get_or_init(|| self.body.use_counts())
    }

    #[inline]
    pub fn writes(&self) -> &Writes {
        self.known.writes.get_or_init(|| Writes::of(self))
    }

    /// Call it only once a change is certain, since the analyses are lost either way.
    pub fn edit(&mut self) -> &mut Function {
        self.known = Known::default();
        &mut self.function
    }

    /// Like [`Rewriter::run`], with the old function and its analyses at hand in each step.
    pub fn rewrite(&mut self, builder: &mut Builder, mut step: impl FnMut(&Analysed, &mut Rewriter, Value)) {
        Rewriter::new(&self.body, builder).visit_all(|rewriter, at| step(self, rewriter, at));
        builder.finish(&mut self.edit().body);
    }
}

impl Deref for Analysed {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        &self.function
    }
}

#[test]
fn an_analysis_lasts_until_the_function_changes() {
    let mut function = Analysed::new("%x = builtin local_x\n%y = add %x, %x".parse().unwrap());
    let x = function.body.values().find(|&value| function.use_counts()[value] == 2).unwrap();
    assert!(std::ptr::eq(function.use_counts(), function.known.use_counts.get().unwrap()));
    function.edit().body.insts.pop();
    assert_eq!(function.use_counts()[x], 0);
}
