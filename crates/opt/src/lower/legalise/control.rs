//! Branches and parameters. An i64 is passed as two words, and a narrow value in the forms that the plan promises.

use wavesmith_ir::{Op, Rewriter, Ty, Value, ValueMap, Values};

use super::plan::{Float, Plan, receiver};
use super::{Carried, Form, Legal, LegalOps, carry};

pub(super) struct Control<'a, 'r> {
    pub rewriter: &'a mut Rewriter<'r>,
    pub plan: &'a Plan<'a>,
    pub forms: &'a mut ValueMap<Form>,
    pub ops: LegalOps,
}

impl Control<'_, '_> {
    /// Copies a marker or a branch.
    pub fn copy(&mut self, at: Value) {
        let (old, arguments) = (self.rewriter.old, self.split_arguments(at));
        let inst = &old[at];
        match inst.op {
            Op::Break => self.rewriter.new.break_to(self.rewriter.label(inst.partner()), &arguments),
            Op::Loop => {
                let params = self.rewriter.new.begin_loop(inst.loop_hint(), &arguments);
                self.join_params(at, &params);
            }
            Op::Continue => self.rewriter.new.end_loop(&arguments),
            Op::End if old[inst.partner()].op == Op::Block => {
                let results = self.rewriter.end_block();
                self.join_params(at, &results);
            }
            _ => self.rewriter.copy(at),
        }
    }

    fn split_arguments(&mut self, branch: Value) -> Values {
        let (old, mut split) = (self.rewriter.old, Values::new());
        let Some(owner) = receiver(old, branch).filter(|_| self.rewriter.new.is_reachable()) else { return split };
        for (param, &argument) in old.params(owner).zip(old.uses(&old[branch])) {
            let promise = self.plan.promise(param);
            let signed = promise.form.sign_extended;
            let x = carry(self.rewriter, self.forms, argument, signed);
            let mut legal = Legal { b: self.rewriter.new, ops: self.ops };
            match promise.float {
                Float::Alone => split.push(legal.float(x)),
                Float::BesideBits => split.extend([x.value, legal.float(x)]),
                Float::Absent if x.ty == Ty::I64 => split.extend(legal.words(x.value)),
                Float::Absent if promise.form == Form::RAW => split.push(x.value),
                Float::Absent => split.push(legal.extend(x, signed)),
            }
        }
        split
    }

    fn join_params(&mut self, marker: Value, split: &[Value]) {
        let (old, mut split, mut joined) = (self.rewriter.old, split.iter().copied(), Values::new());
        let mut legal = Legal { b: self.rewriter.new, ops: self.ops };
        for param in old.params(marker) {
            let Some(value) = split.next() else { break };
            let (ty, promise) = (old.ty(param), self.plan.promise(param));
            let mut second = || split.next().expect("the branches pass both parts");
            let carried = match promise.float {
                Float::Alone => legal.exact_half(value),
                Float::BesideBits => Carried { ty, value, form: Form { float: second(), ..Form::RAW } },
                Float::Absent if ty == Ty::I64 => Carried::new(ty, legal.pair([value, second()])),
                Float::Absent => Carried { ty, value, form: promise.form },
            };
            self.forms[param] = carried.form;
            joined.push(carried.value);
        }
        self.rewriter.set_params(marker, &joined);
    }
}
