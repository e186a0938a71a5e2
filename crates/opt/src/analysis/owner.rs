//! The one owner of a function's analyses.

use std::cell::OnceCell;
use std::ops::Deref;

use wavesmith_ir::{Builder, Function, Rewriter, Value, ValueMap};

use crate::{Aliases, Facts, Lanes, Level, Writes, levels};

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
    levels: OnceCell<ValueMap<Level>>,
    use_counts: OnceCell<ValueMap<u32>>,
    writes: OnceCell<Writes>,
}

impl Analysed {
    pub fn new(function: Function) -> Analysed {
        Analysed { function, known: Known::default() }
    }

    /// Runs passes on a function that has no owner.
    pub fn lend<T>(function: &mut Function, passes: impl FnOnce(&mut Analysed) -> T) -> T {
        let mut analysed = Analysed::new(std::mem::take(function));
        let result = passes(&mut analysed);
        *function = analysed.function;
        result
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

    /// How widely each value is shared, whatever the shape of the workgroup.
    #[inline]
    pub fn levels(&self) -> &ValueMap<Level> {
        self.known.levels.get_or_init(|| levels(self, Level::of_builtin))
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
