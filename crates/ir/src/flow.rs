//! Where a wave's lanes part and wait for each other, given which conditions are the same in all of them.
//!
//! Lanes wait at the end of a divergent `if` while others are inside it, and at the end of a block that they have
//! left before the others. A break is *partial* if lanes may be waiting between it and its block: the wave then goes
//! to those lanes first. A block or a loop that a partial break leaves is *divergent*.

use crate::{Body, Op, Value, ValueMap};

#[derive(Clone, Copy)]
struct Mark {
    divergent: bool,
    /// The block around the construct for which a partial break last left it.
    leaks_to: Value,
    /// The loop's marks changed during this round.
    stale: bool,
    /// Lanes may be waiting at the construct's end from this instruction on.
    waiting_from: Value,
    /// The outermost block that a break from inside the construct leaves.
    outermost_exit: Value,
}

/// Marks on the constructs of a body. They only ever move toward divergence, so a loop can be visited again.
pub struct Flow {
    marks: ValueMap<Mark>,
    open: Vec<Value>,
}

impl Flow {
    pub fn new(body: &Body) -> Flow {
        let none = Value::NONE;
        let mark = Mark { divergent: false, leaks_to: none, stale: false, waiting_from: none, outermost_exit: none };
        Flow { marks: ValueMap::new(body, mark), open: Vec::new() }
    }

    /// Visits a `Block`, `If` or `Loop`. Only an `If` is `divergent` by itself.
    pub fn open(&mut self, marker: Value, divergent: bool) {
        self.open.push(marker);
        let mark = &mut self.marks[marker];
        mark.stale = false;
        if divergent {
            (mark.divergent, mark.waiting_from) = (true, marker);
        }
    }

    /// Visits an `End` or a `Continue`, and says whether the loop needs another visit.
    pub fn close(&mut self) -> bool {
        let marker = self.open.pop().expect("a construct is open");
        self.marks[marker].stale
    }

    /// Visits a `Break`.
    pub fn leave(&mut self, body: &Body, at: Value) {
        let block = body[at].partner();
        let crossed = &self.open[self.open.partition_point(|&marker| marker <= block)..];
        let partial = crossed.iter().rev().any(|&marker| self.marks[marker].waiting_from <= at);
        let mut waiting_from = at;
        for &marker in crossed.iter().rev() {
            let mark = &mut self.marks[marker];
            // An earlier break has marked the constructs from here outwards.
            if mark.leaks_to == block || !partial && mark.outermost_exit <= block {
                break;
            }
            mark.outermost_exit = mark.outermost_exit.min(block);
            if partial {
                mark.leaks_to = block;
            }
            if partial && body[marker].op == Op::Loop {
                mark.divergent = true;
                waiting_from = marker;
            }
        }
        if partial && waiting_from < self.marks[block].waiting_from {
            self.marks[block].divergent = true;
            self.marks[block].waiting_from = waiting_from;
            // In the loop's next round, lanes are waiting at the breaks before this one too.
            self.marks[waiting_from].stale = true;
        }
    }

    #[inline]
    pub fn is_divergent(&self, marker: Value) -> bool {
        self.marks[marker].divergent
    }

    /// Whether some of the lanes that enter a construct may skip its end while others don't.
    pub fn leaks(&self, marker: Value) -> bool {
        self.marks[marker].leaks_to != Value::NONE
    }

    /// Whether lanes may be waiting at a construct's end while the wave is at the instruction `at` inside it.
    #[inline]
    pub fn has_waiting_lanes(&self, marker: Value, at: Value) -> bool {
        self.marks[marker].waiting_from <= at
    }

    /// The outermost block that a break inside a construct leaves, or else the construct itself.
    pub fn outermost_exit(&self, marker: Value) -> Value {
        self.marks[marker].outermost_exit.min(marker)
    }

    /// The first loop that lanes leave for a block in different rounds, unless others have come to the block before it.
    /// No other loop inside the block is around that one.
    pub fn first_waiting_loop(&self, body: &Body, block: Value) -> Option<Value> {
        let mark = &self.marks[block];
        Some(mark.waiting_from).filter(|&from| mark.divergent && body[from].op == Op::Loop)
    }

    /// Whether the lanes at a block's end may have come by different breaks, or in different rounds of a loop.
    pub fn mixes_lanes(&self, body: &Body, block: Value) -> bool {
        let mark = &self.marks[block];
        mark.divergent && (body[mark.waiting_from].op == Op::Loop || body.breaks(block).nth(1).is_some())
    }
}
