//! Enums whose variants each have one spelling.

macro_rules! words {
    ($(#[$about:meta])* $visibility:vis enum $name:ident { $($variant:ident $text:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $visibility enum $name { $($variant,)* }

        // Not every enum needs all of these.
        #[allow(dead_code)]
        impl $name {
            pub(crate) const ALL: &[$name] = &[$($name::$variant,)*];
            pub(crate) const SPELLINGS: &[&str] = &[$($text,)*];

            pub(crate) fn parse(text: &str) -> Option<$name> {
                match text {
                    $($text => Some($name::$variant),)*
                    _ => None,
                }
            }

            pub(crate) fn text(self) -> &'static str {
                Self::SPELLINGS[self as usize]
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str(self.text())
            }
        }
    };
}

pub(crate) use words;
