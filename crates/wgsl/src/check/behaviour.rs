//! The behaviour analysis: the ways in which control can leave a statement.

use std::ops::BitOr;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Behaviour(u8);

impl Behaviour {
    pub const NONE: Behaviour = Behaviour(0);
    pub const NEXT: Behaviour = Behaviour(1);
    pub const BREAK: Behaviour = Behaviour(2);
    pub const CONTINUE: Behaviour = Behaviour(4);
    pub const RETURN: Behaviour = Behaviour(8);

    pub fn has(self, any: Behaviour) -> bool {
        self.0 & any.0 != 0
    }

    fn without(self, other: Behaviour) -> Behaviour {
        Behaviour(self.0 & !other.0)
    }

    /// That of this statement and the next in a row.
    pub fn then(self, next: Behaviour) -> Behaviour {
        if self.has(Behaviour::NEXT) { self.without(Behaviour::NEXT) | next } else { self }
    }

    /// That of a `switch` whose cases together have this one.
    pub fn of_switch(self) -> Behaviour {
        if self.has(Behaviour::BREAK) { self.without(Behaviour::BREAK) | Behaviour::NEXT } else { self }
    }

    /// That of a loop whose body has this one.
    pub fn of_loop(self, continuing: Behaviour) -> Behaviour {
        let both = if self == Behaviour::RETURN { self } else { self | continuing };
        both.without(Behaviour::NEXT | Behaviour::CONTINUE).of_switch()
    }
}

impl BitOr for Behaviour {
    type Output = Behaviour;

    fn bitor(self, other: Behaviour) -> Behaviour {
        Behaviour(self.0 | other.0)
    }
}
