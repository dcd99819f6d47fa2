//! Which of some words a piece of code could mean, told without parsing it.
//!
//! The engine parses only the pieces whose clues fit a rule. So an answer here may have too many
//! clues, which costs time, but never too few, which would lose a finding. Names are looked up
//! through the same bindings and imports as everywhere else.

mod carried;
mod definitions;
mod graph;
mod heirs;
mod names;
mod origins;
mod passing;
mod pedigree;
mod reach;
mod set;
mod walk;

pub use carried::{Carried, SiteSet};
pub use heirs::Reached;
pub use names::{Bindings, Meant, Reading};
pub use origins::{Givers, Origins};
pub use pedigree::{Pedigree, Source};
pub use reach::{Exports, Modules, Own};
pub use set::{Clues, Vocabulary, WordPattern};
